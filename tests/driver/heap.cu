// Mistakes with the device's heap, chosen by the argument. A comment names each one's kind and other places.
#include <cstdio>
#include <cstdlib>

__device__ int* block;
__device__ int result;

__global__ void allocate() {
  block = new int[10];  // allocation
  for (int i = 0; i < 9; ++i) block[i] = i;
}

__global__ void use(int mistake, int* from_host) {
  volatile int* words = block;
  if (mistake == 1) words[10] = 0;          // 1: out-of-bounds
  if (mistake == 2) result = words[9] + 1;  // 2: uninitialized
#pragma unroll 1
  for (int round = 0; round < (mistake == 3 ? 2 : 1); ++round) {
    result = words[3];               // 3: use-after-free
    if (round == 0) delete[] block;  // free
  }
  if (mistake == 4) free(block);      // 4: use-after-free
  if (mistake == 5) free(from_host);  // 5: out-of-bounds
  printf("%d\n", result);
}

int main(int, char** words) {
  int* from_host = nullptr;
  cudaMalloc(&from_host, sizeof(int));
  allocate<<<1, 1>>>();
  use<<<1, 1>>>(std::atoi(words[1]), from_host);
  cudaFree(from_host);
}
