// Unordered work may read the same bytes, update them atomically, and write bytes that only interleave.
#include "../runtime/require.h"

__global__ void every_other(const int* factor, char* bytes, int* total) {
  bytes[2 * threadIdx.x] = *factor;
  atomicAdd(total, 1);
}

int main() {
  int *factor, *total, sum;
  char *bytes, *rows;
  OK(cudaMallocManaged(&factor, 2 * sizeof(int)));
  OK(cudaMalloc(&total, sizeof(int)));
  OK(cudaMalloc(&bytes, 128));
  OK(cudaMalloc(&rows, 64 * 8));
  OK(cudaMemset(total, 0, sizeof(int)));
  factor[0] = 3;
  for (int i = 0; i < 2; ++i) {
    cudaStream_t stream;
    OK(cudaStreamCreate(&stream));
    every_other<<<1, 64, 0, stream>>>(factor, bytes + i, total);
    OK(cudaMemset2DAsync(rows + 32 * i, 64, i, 32, 8, stream));
    factor[1] = factor[0];
    OK(cudaStreamDestroy(stream));
  }
  OK(cudaMemcpy(&sum, total, sizeof sum, cudaMemcpyDeviceToHost));  // the legacy stream waits for both
  factor[0] = 0;
  REQUIRE(sum == 128);
  for (void* memory : {(void*)factor, (void*)total, (void*)bytes, (void*)rows}) OK(cudaFree(memory));
}
