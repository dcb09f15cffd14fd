// Block 5 of launch 1 and block 2 of launch 4 make a NaN on one line, launch 2 leaves half of its output
// unwritten, block 7 of launch 3 reads past the end, and the blocks of launch 5 could tell their order.
#include <cstdio>
#include <vector>

constexpr int kCount = 8 * 32;

__global__ void work(const float* in, float* out, int negative_block, int shift, int stores) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float value = in[i + shift];                                              // READ
  if (i < stores) out[i] = sqrtf(blockIdx.x == negative_block ? -value : value);  // ROOT
  if (threadIdx.x == 0) printf("block %d\n", blockIdx.x);
}

__global__ void total(const float* in, float* sum) { atomicAdd(sum, sqrtf(1 - in[blockIdx.x])); }

int main() {
  std::vector<float> host(kCount, 4);
  float* in;
  cudaMalloc(&in, kCount * sizeof(float));
  cudaMemcpy(in, host.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
  for (int launch = 0; launch < 5; ++launch) {
    float* out;
    cudaMalloc(&out, kCount * sizeof(float));
    const int negative_block = launch == 1 ? 5 : launch == 4 ? 2 : -1;
    work<<<8, 32>>>(in, out, negative_block, launch == 3, launch == 2 ? kCount / 2 : kCount);
    cudaMemcpy(host.data(), out, kCount * sizeof(float), cudaMemcpyDeviceToHost);
  }
  total<<<8, 1>>>(in, in + 8);
}
