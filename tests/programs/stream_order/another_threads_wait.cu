// Two workers know nothing of each other. One forgets its waits, and the other's happen to cover for it.
// expect: stream-order
// findings: 2
// says: only another thread's wait for the whole device came between
#include <unistd.h>

#include <atomic>
#include <thread>

#include "../runtime/require.h"

__global__ void produce(int* result) { *result = 7; }  // CAUSE
__global__ void consume(const int* in, int* out) { *out = *in; }

// Only so that each run has the same order.
std::atomic<int> turn = 0;
void take_turn(int own) {
  while (turn != own) usleep(100);
}

void forgetful(int* result, int* cells) {
  cudaStream_t first, second;
  OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  produce<<<1, 1, 0, first>>>(result);
  produce<<<1, 1, 0, first>>>(cells);
#ifdef FIXED
  OK(cudaStreamSynchronize(first));
#endif
  ++turn;
  take_turn(2);
  const int seen = *result;  // FAULT
  consume<<<1, 1, 0, second>>>(cells, cells + 1);
  OK(cudaStreamSynchronize(second));
  REQUIRE(seen == 7);
}

int main() {
  int *result, *cells;
  OK(cudaMallocHost(&result, sizeof(int)));
  OK(cudaMalloc(&cells, 2 * sizeof(int)));
  std::thread worker(forgetful, result, cells);
  take_turn(1);
  OK(cudaDeviceSynchronize());
  ++turn;
  worker.join();
  OK(cudaFreeHost(result));
  OK(cudaFree(cells));
}
