// Element 70 gets the root of a negative number. An argument chooses a variation.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

__global__ void shift(float* data, float factor, float offset) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float product = data[i] * factor;  // PRODUCT
  data[i] = product - offset;              // SUM
}

__global__ void root(float* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = sqrtf(data[i]);  // ROOT
}

__device__ __noinline__ double widen(short value) { return value * 0.1; }

// Values of every width, a call, shared memory, and a domain error of the math library.
__global__ void mixed(float* data) {
  __shared__ short squares[8];
  squares[threadIdx.x] = threadIdx.x * threadIdx.x;
  __syncthreads();
  const float value = widen(squares[7 - threadIdx.x]);
  data[threadIdx.x] = powf(value - 0.5f, data[0]);  // POWER
}

int main(int count, char** words) {
  const std::string mode = count > 1 ? words[1] : "";
  float data[128];
  for (int i = 0; i < 128; ++i) data[i] = i == 70 ? -3 : i;
  if (mode == "upload") data[5] = __builtin_nanf("");

  float* device;
  cudaMalloc(&device, sizeof data);
  cudaMemcpy(device, data, sizeof data, cudaMemcpyHostToDevice);  // UPLOAD
  shift<<<2, 64>>>(device, 2, -0.5f);                             // LAUNCH
  cudaDeviceSynchronize();
  if (mode == "kill") raise(SIGKILL);
  if (mode == "fork" && fork() == 0) exit(0);
  root<<<2, 64>>>(device);
  if (mode == "mixed") mixed<<<1, 8>>>(device);
  cudaMemset(device, 0, 16);
  cudaFree(device);
  if (mode == "fault") root<<<1, 1>>>(nullptr);
}
