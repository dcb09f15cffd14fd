// expect: uninitialized
// says: cudaMemset wrote 100 of 400 bytes
// What Thrust reads from the user's own memory still counts.
#include <thrust/execution_policy.h>
#include <thrust/transform.h>

struct Triple {
  __device__ int operator()(int x) const { return 3 * x; }
};

int main() {
  int* values;
  cudaMalloc(&values, 100 * sizeof(int));
#ifdef FIXED
  cudaMemset(values, 0, 100 * sizeof(int));
#else
  cudaMemset(values, 0, 100);  // CAUSE
#endif
  thrust::transform(thrust::device, values, values + 100, values, Triple());  // FAULT
  cudaFree(values);
}
