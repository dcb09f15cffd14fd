// Unwritten bytes that are loaded, moved and masked, but never count.
#include "../device_array.h"

__global__ void set_three_channels(uchar4* pixels) {
  pixels[threadIdx.x].x = 1;
  pixels[threadIdx.x].y = 2;
  pixels[threadIdx.x].z = 3;
}

__global__ void brightness(const unsigned* pixels, unsigned* out) {
  unsigned word = pixels[threadIdx.x];
  out[threadIdx.x] = (word & 0xff) + (word >> 8 & 0xff) + (__byte_perm(word, 0, 0x4442)) + (word << 8 >> 24);
}

__global__ void guarded_tile(const float* in, float* out, int n) {
  __shared__ float tile[64][5];
  if (threadIdx.x < n) tile[threadIdx.x][0] = in[threadIdx.x];
  __syncthreads();
  float mirrored = 2 * tile[63 - threadIdx.x][0];
  out[threadIdx.x] = 63 - threadIdx.x < n ? mirrored : 0.0f;
}

__global__ void fill_rows(char* matrix, size_t pitch) { matrix[blockIdx.x * pitch + threadIdx.x] = 1; }

int main() {
  uchar4* pixels;
  cudaMalloc(&pixels, 64 * sizeof(uchar4));
  DeviceArray<unsigned> sums(64, 0);
  set_three_channels<<<1, 64>>>(pixels);
  brightness<<<1, 64>>>(reinterpret_cast<unsigned*>(pixels), sums);
  cudaFree(pixels);

  DeviceArray<float> in(10, 1.0f), out(64, 0.0f);
  guarded_tile<<<1, 64>>>(in, out, 10);

  char* matrix;
  size_t pitch;
  cudaMallocPitch(&matrix, &pitch, 100, 8);
  fill_rows<<<8, 100>>>(matrix, pitch);
  std::vector<char> host(8 * pitch);
  cudaMemcpy(host.data(), matrix, host.size(), cudaMemcpyDeviceToHost);
  cudaFree(matrix);
  return verdict(sums.read()[63] == 9 && out.read()[63] == 2 && host[7 * pitch + 99] == 1);
}
