// It does each thing that its arguments name, and looks at no error.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void fill(int* numbers, size_t first) {
  /* größe */ numbers[first + blockIdx.x * blockDim.x + threadIdx.x] = 1;  // STORE
}

extern "C" int act(int count, char** words) {
  size_t length = 1024;
  for (int i = 1; i < count; ++i) {
    const std::string word = words[i];
    if (word == "clean" || word == "bug") {
      int* numbers;
      cudaMalloc(&numbers, length * sizeof(int));
      fill<<<8, 128>>>(numbers, length - 1024 + (word == "bug"));  // LAUNCH
      cudaDeviceSynchronize();
      cudaFree(numbers);
    }
    if (word == "large") length = size_t{1} << 29;
    if (word == "too-large") {
      void* memory;
      std::puts(cudaGetErrorName(cudaMalloc(&memory, size_t{100} << 30)));
    }
    if (word == "refused") fill<<<1, 2000>>>(nullptr, 0);
    if (word == "last-error") std::puts(cudaGetErrorName(cudaGetLastError()));
    if (word == "detach" && fork() != 0) return 0;
    if (word == "abort") std::abort();
    if (word == "kill") raise(SIGKILL);
    if (word == "wait") {
      std::puts("waiting");
      std::fflush(stdout);
      std::getchar();
    }
  }
  return 0;
}

#ifndef LIBRARY
int main(int count, char** words) { return act(count, words); }
#endif
