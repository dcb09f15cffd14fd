// The least that a CUDA program can do, to time starting and ending.
__global__ void answer(int* out) { *out = 42; }

int main() {
  int* device = nullptr;
  int host = 0;
  cudaMalloc(&device, sizeof host);
  answer<<<1, 1>>>(device);
  cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(device);
  return host == 42 ? 0 : 1;
}
