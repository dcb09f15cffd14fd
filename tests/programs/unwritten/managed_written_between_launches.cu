// The host writes zeros, which look like fresh memory, to pages that a kernel has used in part and to others.
__global__ void add_one(int* x) { ++x[blockIdx.x]; }

int main() {
  const int n = 8192;
  int* x;
  cudaMallocManaged(&x, n * sizeof(int));
  cudaMemset(x, 0, sizeof(int));
  add_one<<<1, 1>>>(x);
  cudaDeviceSynchronize();
  for (int i = 1; i < n; ++i) x[i] = 0;
  add_one<<<n, 1>>>(x);
  cudaDeviceSynchronize();
  const bool is_right = x[0] == 2 && x[n - 1] == 1;
  cudaFree(x);
  return is_right ? 0 : 1;
}
