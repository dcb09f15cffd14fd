// Its argument names a scene.
#include <cassert>
#include <string>
#include <vector>

__global__ void shift(float* values, float by) { values[blockIdx.x * blockDim.x + threadIdx.x] -= by; }

__global__ void root(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = sqrtf(in[i]);  // ROOT
}

__global__ void pair(const float* in, float2* out) { *out = {in[1], logf(-in[2])}; }

__global__ void cancel(float* values) {
  const float large = threadIdx.x < 32 ? 0 : 1e6f;
  values[threadIdx.x] = (values[threadIdx.x] * 1.0002f + large) - large;  // CANCEL
}

// In the odd blocks, threads 32 to 223 read what threads 249 to 254 overwrite.
__global__ void tiles(float* out) {
  __shared__ float tile[8];
  if (threadIdx.x < 8) tile[threadIdx.x] = 0;
  __syncthreads();
  if (blockIdx.x % 2 == 0) return;
  if (threadIdx.x >= 32 && threadIdx.x < 224) out[blockIdx.x * 256 + threadIdx.x] = tile[threadIdx.x / 32];
  if (threadIdx.x >= 248) tile[threadIdx.x - 248] = 1;
}

// Threads 0 to 63 of blocks 0 to 5 read what one thread of the last block writes.
__global__ void late(float* flag, float* out) {
  if (blockIdx.x < 6 && threadIdx.x < 64) out[blockIdx.x * 64 + threadIdx.x] = *flag;
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 100) *flag = 5;
}

__global__ void tally(float* sum) { *sum += threadIdx.x + 1; }

// The second turn races in other threads than the first.
__global__ void unrolled(volatile float* in, float* out) {
#pragma unroll
  for (int turn = 0; turn < 2; ++turn) {
    if (threadIdx.x / 4 == turn) out[turn * 32] = in[threadIdx.x];
  }
}

__global__ void split(float* out) {
  if (blockIdx.x % 4 == 0 && threadIdx.x < 64) {
    out[threadIdx.x] = 1;
    __syncthreads();
  }
  out[128 + threadIdx.x] = 2;
  __syncthreads();
}

__global__ void mask(float* out) {
  out[threadIdx.x] = __shfl_sync(blockIdx.x < 3 ? 0x00ffffff : ~0U, 1.0F, 0);
}

__global__ void stuck() {
  if (threadIdx.x < 64) asm volatile("bar.sync 1, 128;");
  if (threadIdx.x >= 96) asm volatile("bar.sync 2, 128;");
}

__global__ void insist() { assert(blockIdx.x != 2 || threadIdx.x < 5); }

float* upload(int count) {
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) values[i] = i;
  float* device;
  cudaMalloc(&device, count * sizeof(float));
  cudaMemcpy(device, values.data(), count * sizeof(float), cudaMemcpyHostToDevice);  // UPLOAD
  return device;
}

int main(int, char** words) {
  const std::string scene = words[1];
  if (scene == "million" || scene == "two") {
    const int blocks = scene == "two" ? 8 : 4096;
    float *in = upload(blocks * 256), *out = upload(blocks * 256);
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    shift<<<blocks, 256, 0, stream>>>(in, 1000);
    root<<<blocks, 256>>>(in, out);
  }
  if (scene == "two") shift<<<1, 64>>>(upload(60), 1);
  if (scene == "pair") pair<<<1, 1>>>(upload(4), reinterpret_cast<float2*>(upload(2)));
  if (scene == "tiles") tiles<<<64, 256>>>(upload(64 * 256));
  if (scene == "late") late<<<16, 128>>>(upload(1), upload(6 * 64));
  if (scene == "tally") tally<<<4096, 256>>>(upload(1));
  if (scene == "unrolled") unrolled<<<1, 32>>>(upload(32), upload(64));
  if (scene == "split") split<<<64, 128>>>(upload(256));
  if (scene == "mask") mask<<<8, 64>>>(upload(64));
  if (scene == "cancel") cancel<<<1, 64>>>(upload(64));
  if (scene == "stuck") stuck<<<1, 128>>>();
  if (scene == "insist") insist<<<4, 32>>>();
  if (scene == "pitch") {
    constexpr int kSize = 128;
    float* image;
    size_t pitch;
    cudaMallocPitch(&image, &pitch, kSize * sizeof(float), kSize);
    cudaMemset2D(image, pitch, 0, kSize, kSize);
    shift<<<kSize, kSize>>>(image, 1);
  }
  cudaDeviceSynchronize();
}
