// Its argument names a scene.
#include <string>
#include <vector>

__global__ void shift(float* values, float by) { values[blockIdx.x * blockDim.x + threadIdx.x] -= by; }

__global__ void root(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = sqrtf(in[i]);  // ROOT
}

__global__ void pair(const float* in, float2* out) { *out = {in[1], logf(-in[2])}; }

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
