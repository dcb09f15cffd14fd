// Its argument names a scene.
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int kCount = 256;

__constant__ float offset;
__device__ int launches;

__global__ void add(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] + offset;  // ADD
  if (i == 1) printf("launch %d: %g\n", launches++, out[1]);
}

__global__ void root(float* const* table) {
  float& value = table[0][blockIdx.x * blockDim.x + threadIdx.x];
  value = sqrtf(value);  // ROOT
}

__global__ void spin(volatile int* flags) {
  flags[0] = 1;
  while (flags[1] == 0) {
  }
}

// The product is rounded for the maximum, but not inside the fma.
__global__ void softmax(const float* x, float most, float scale, float* out) {
  const float weight = expf(x[threadIdx.x] * scale - most * scale);  // FUSED
  float sum = weight;
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_xor_sync(~0U, sum, lanes);
  out[threadIdx.x] = weight / sum;
}

__global__ void thirds(const float* x, float* out) {
  out[threadIdx.x] = __fdividef(x[threadIdx.x], 3.0F + x[0]);  // APPROXIMATE
}

__global__ void halve(const float* x, float* out) { out[threadIdx.x] = __fmul_rn(x[threadIdx.x], 0.5F); }

__global__ void power(const float* x, float* out) { out[threadIdx.x] = powf(-x[threadIdx.x], 0.3F); }

float* upload(float first, float step, int count = kCount) {
  std::vector<float> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = first + step * i;
  float* device;
  cudaMalloc(&device, kCount * sizeof(float));                                       // ALLOCATION
  cudaMemcpy(device, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);  // UPLOAD
  return device;
}

// Data passes through every kind of memory and transfer, and block 2 of the last launch makes a NaN.
void chain() {
  float* a = upload(0, 1);
  float *b, *managed, **table;
  cudaMalloc(&b, kCount * sizeof(float));
  cudaMallocManaged(&managed, kCount * sizeof(float));
  cudaMalloc(&table, sizeof b);
  const float ten = 10;
  cudaMemcpyToSymbol(offset, &ten, sizeof ten);
  add<<<4, 64>>>(a, b);  // FIRST
  cudaMemcpy(a, b, kCount * sizeof(float), cudaMemcpyDeviceToDevice);
  cudaMemset(a + 8, 0, 16);
  add<<<4, 64>>>(a, managed);
  cudaDeviceSynchronize();
  managed[130] = -50;
  add<<<4, 64>>>(managed, b);
  cudaMemcpy(table, &b, sizeof b, cudaMemcpyHostToDevice);
  root<<<4, 64>>>(table);
  cudaFree(a);
}

int main(int, char** words) {
  const std::string scene = words[1];
  if (scene == "chain") chain();
  if (scene == "short") {
    float* out = upload(0, 0, 0);
    add<<<1, 64>>>(upload(0, 1, 100), out);
    add<<<4, 64>>>(upload(0, 1, 100), out);
    std::vector<float> host(kCount);
    cudaMemcpy(host.data(), out, kCount * sizeof(float), cudaMemcpyDeviceToHost);
  }
  if (scene == "repeat") {
    float* in;
    std::vector<int> noise(1 << 18);
    for (int& word : noise) word = std::rand();
    cudaMalloc(&in, noise.size() * sizeof(int));
    cudaMemcpy(in, noise.data(), noise.size() * sizeof(int), cudaMemcpyHostToDevice);
    for (int i = 0; i < 20; ++i) halve<<<1, 1>>>(in, in + 1 + i);
  }
  if (scene == "killed") {
    volatile int* flags;
    cudaMallocHost(const_cast<int**>(&flags), 2 * sizeof(int));
    flags[0] = flags[1] = 0;
    halve<<<1, kCount>>>(upload(0, 1), upload(0, 0));
    spin<<<1, 1>>>(flags);
    while (flags[0] == 0) {
    }
    raise(SIGKILL);
  }
  if (scene == "softmax") softmax<<<1, 32>>>(upload(3e10F, -1e9F), 3e10F, 0.11F, upload(0, 0));
  if (scene == "thirds") {
    float* middle = upload(0, 0);
    thirds<<<1, kCount>>>(upload(0, 1), middle);
    halve<<<1, kCount>>>(middle, upload(0, 0));
  }
  if (scene == "power") power<<<1, 32>>>(upload(1, 1), upload(0, 0));
  return cudaDeviceSynchronize();
}
