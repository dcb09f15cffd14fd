// Kernels wait for later work on other streams: for each other in turn, and for a copy.
#include "../runtime/require.h"

__global__ void take_turns(volatile int* turn, volatile int* digits, int me) {
  for (int mine = me; mine < 6; mine += 2) {
    while (*turn != mine) continue;
    __threadfence();
    *digits = *digits * 10 + me + 1;
    __threadfence();
    *turn = mine + 1;
  }
}

// It counts, so no two of its rounds are alike.
__global__ void await_upload(volatile int* flag, const int* upload, int* copy, long* rounds) {
  long count = 0;
  while (*flag == 0) ++count;
  __threadfence();
  *copy = __ldcg(upload);
  *rounds = count;
}

int main() {
  int *cells, seen[5];
  long* rounds;
  cudaStream_t first, second;
  cudaFuncAttributes loaded;
  OK(cudaFuncGetAttributes(&loaded, await_upload));  // loading it later would wait for the device
  OK(cudaStreamCreate(&first));
  OK(cudaStreamCreate(&second));
  OK(cudaMalloc(&cells, sizeof seen));
  OK(cudaMalloc(&rounds, sizeof(long)));
  OK(cudaMemset(cells, 0, sizeof seen));
  take_turns<<<1, 1, 0, first>>>(cells, cells + 1, 1);
  take_turns<<<1, 1, 0, second>>>(cells, cells + 1, 0);
  await_upload<<<1, 1, 0, first>>>(cells + 2, cells + 3, cells + 4, rounds);
  const int upload = 9, raised = 1;
  OK(cudaMemcpyAsync(cells + 3, &upload, sizeof(int), cudaMemcpyHostToDevice, second));
  OK(cudaMemcpyAsync(cells + 2, &raised, sizeof(int), cudaMemcpyHostToDevice, second));
  OK(cudaMemcpy(seen, cells, sizeof seen, cudaMemcpyDeviceToHost));
  REQUIRE(seen[1] == 121212 && seen[4] == 9);
  OK(cudaFree(cells));
  OK(cudaFree(rounds));
}
