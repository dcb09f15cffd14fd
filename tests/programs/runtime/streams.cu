// nvcc: --default-stream per-thread
// Launches are asynchronous, and streams, events and host functions order what they should.
#include <atomic>
#include <thread>
#include <vector>

#include "require.h"

__global__ void await_flag(volatile int* flag, int* out) {
  while (*flag == 0) continue;
  *out = *flag;
}
__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

std::atomic<bool> released;
void hold(void*) {
  while (!released) std::this_thread::yield();
}

void kernel_waits_for_host(int* cells) {
  int upload = 5, *device;
  OK(cudaMalloc(&device, sizeof(int)));
  cells[0] = 0;
  await_flag<<<1, 1>>>(cells, cells + 1);
  OK(cudaMemcpyAsync(device, &upload, sizeof(int), cudaMemcpyHostToDevice));
  upload = 6;  // pageable memory has been read by now
  REQUIRE(cudaStreamQuery(0) == cudaErrorNotReady);
  *static_cast<volatile int*>(cells) = 7;
  OK(cudaMemcpy(&upload, device, sizeof(int), cudaMemcpyDeviceToHost));
  REQUIRE(cells[1] == 7 && upload == 5);
  OK(cudaFree(device));
}

void only_dependent_work_waits(int* cells) {
  cudaStream_t held, waiting, independent;
  cudaEvent_t event;
  OK(cudaStreamCreate(&held));
  OK(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
  OK(cudaStreamCreateWithFlags(&independent, cudaStreamNonBlocking));
  OK(cudaEventCreate(&event));
  cells[0] = 0;
  OK(cudaLaunchHostFunc(held, hold, nullptr));
  append_digit<<<1, 1, 0, held>>>(cells, 3);
  OK(cudaEventRecord(event, held));
  OK(cudaStreamWaitEvent(waiting, event));
  append_digit<<<1, 1, 0, waiting>>>(cells, 4);
  append_digit<<<1, 1, 0, independent>>>(cells, 1);
  OK(cudaStreamSynchronize(independent));
  append_digit<<<1, 1>>>(cells, 2);  // the per-thread stream does not wait for `held`
  OK(cudaStreamSynchronize(0));
  REQUIRE(cudaStreamQuery(cudaStreamLegacy) == cudaErrorNotReady);  // the legacy one does
  OK(cudaStreamDestroy(held));
  released = true;
  OK(cudaStreamSynchronize(waiting));
  REQUIRE(cells[0] == 1234);
}

void many_host_threads(int* cells) {
  std::vector<std::thread> threads;
  for (int i = 0; i < 32; ++i) {
    threads.emplace_back([=] {
      int* number;
      OK(cudaMalloc(&number, sizeof(int)));
      OK(cudaMemset(number, 0, sizeof(int)));
      for (int digit : {1, 2, i % 10}) append_digit<<<1, 1>>>(number, digit);
      OK(cudaMemcpy(cells + i, number, sizeof(int), cudaMemcpyDeviceToHost));
      OK(cudaFree(number));
      if (i % 2 == 1) cudaSetDevice(9);
      REQUIRE(cudaGetLastError() == (i % 2 == 1 ? cudaErrorInvalidDevice : cudaSuccess));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int i = 0; i < 32; ++i) REQUIRE(cells[i] == 120 + i % 10);
}

int main() {
  int* cells;
  OK(cudaMallocHost(&cells, 32 * sizeof(int)));
  kernel_waits_for_host(cells);
  only_dependent_work_waits(cells);
  many_host_threads(cells);
  OK(cudaFreeHost(cells));
}
