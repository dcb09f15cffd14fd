// expect: uninitialized
// findings: 1
// says: of a CUDA array
#include "image.h"

__global__ void blur(cudaTextureObject_t image) {
  sink[threadIdx.y * kWidth + threadIdx.x] = tex2D<float>(image, threadIdx.x, threadIdx.y);  // FAULT
}

int main() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  static float texels[kHeight][kWidth];
  cudaArray_t array;
  cudaMallocArray(&array, &format, kWidth, kHeight);
#ifdef FIXED
  const size_t width = kRowBytes;
#else
  const size_t width = kWidth;
#endif
  cudaMemcpy2DToArray(array, 0, 0, texels, kRowBytes, width, kHeight, cudaMemcpyHostToDevice);  // CAUSE
  blur<<<1, dim3(kWidth, kHeight)>>>(texture_over(resource_of(array)));
  cudaFreeArray(array);
}
