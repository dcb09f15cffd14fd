// expect: api-error
// findings: 1
// says: fill never ran
// says: the block is (2048,1,1)
// The refused launch of a template leaves its output unwritten. That is one bug, not two.
#include <vector>

template <class T>
__global__ void fill(T* values) {
  values[blockIdx.x * blockDim.x + threadIdx.x] = 1;
}

int main() {
  const int n = 2048;
  float* values;
  cudaMalloc(&values, n * sizeof(float));
#ifdef FIXED
  fill<<<2, n / 2>>>(values);
#else
  fill<<<1, n>>>(values);  // FAULT
#endif
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  std::vector<float> host(n);
  cudaMemcpy(host.data(), values, n * sizeof(float), cudaMemcpyDeviceToHost);  // CAUSE
  cudaFree(values);
}
