// expect: out-of-bounds
// says: which lands in the buffer of argument 1
// The index is so far out that it reaches the next allocation.
#include "../device_array.h"

__global__ void poke(char* first, char* second, unsigned stride) {
  first[size_t{stride} * threadIdx.x] = second[0];  // FAULT
}

int main() {
  DeviceArray<char> first(64, 0), second(64, 1);
#ifdef FIXED
  poke<<<1, 2>>>(first, second, 1);
#else
  poke<<<1, 2>>>(first, second, second - first);
#endif
  return verdict(true);
}
