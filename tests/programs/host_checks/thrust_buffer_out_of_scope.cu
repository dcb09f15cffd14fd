// expect: use-after-free
// Thrust's allocation and free are put down to the user's lines.
#include <thrust/device_vector.h>

__global__ void bump(int* values) {
  values[threadIdx.x] = 1;  // FAULT
}

int main() {
  thrust::device_vector<int> values(32);  // CAUSE
  int* raw = thrust::raw_pointer_cast(values.data());
  values.resize(4096);
  bump<<<1, 32>>>(raw);
}
