// The host learns that results are ready from a flag, or from a host function, and never synchronises.
#include <atomic>

#include "../runtime/require.h"

struct Mailbox {
  int earlier, result;
  volatile int ready;
};

__global__ void store(int* cell, int value) { *cell = value; }
__global__ void publish(Mailbox* box) {
  box->result = 7;
  __threadfence_system();
  box->ready = 1;
}

std::atomic<bool> called;

int main() {
  Mailbox* box;
  OK(cudaHostAlloc(&box, sizeof(Mailbox), cudaHostAllocMapped));
  box->ready = 0;
  store<<<1, 1>>>(&box->earlier, 6);
  publish<<<1, 1>>>(box);
  while (box->ready == 0) continue;
  std::atomic_thread_fence(std::memory_order_acquire);
  REQUIRE(box->earlier == 6 && box->result == 7);

  store<<<1, 1>>>(&box->result, 8);
  OK(cudaLaunchHostFunc(
      0, [](void*) { called = true; }, nullptr));
  while (!called) continue;
  REQUIRE(box->result == 8);
  OK(cudaFreeHost(box));
}
