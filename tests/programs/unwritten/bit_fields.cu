// Assigning a bit field reads the word around it, written or not.
#include "../device_array.h"

struct Flags {
  unsigned kind : 3, level : 5, age : 4;
};

__global__ void set(Flags* flags) {
  flags[threadIdx.x].level = 2;
  flags[threadIdx.x].age = threadIdx.x;
}

__global__ void sum(const Flags* flags, int* out) {
  out[threadIdx.x] = flags[threadIdx.x].level + flags[threadIdx.x].age;
}

int main() {
  Flags* flags;
  cudaMalloc(&flags, 8 * sizeof(Flags));
  DeviceArray<int> out(8, 0);
  set<<<1, 8>>>(flags);
  sum<<<1, 8>>>(flags, out);
  cudaFree(flags);
  return verdict(out.read()[7] == 9);
}
