// expect: use-after-free
// findings: 2
// says: cudaFreeArray is given a CUDA array of 512 bytes that was freed
#include "image.h"

__global__ void read(cudaTextureObject_t image) { sink[0] = tex2D<float>(image, 1, 1); }  // FAULT

int main() {
  const cudaArray_t array = array_of(1);
  const cudaTextureObject_t texture = texture_over(resource_of(array));
  cudaFreeArray(array);  // CAUSE
  read<<<1, 1>>>(texture);
  cudaDeviceSynchronize();
  cudaFreeArray(array);
}
