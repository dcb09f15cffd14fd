// expect: use-after-free
// says: the address comes of the handle 0x
// says: the last copy or memset to that element is this cudaMemcpy
#include "../textures/image.h"

__global__ void sample(const cudaTextureObject_t* images) {
  const cudaTextureObject_t image = images[0];  // CAUSE
  sink[0] = tex2D<float>(image, 1, 1);          // FAULT
}

int main() {
  const cudaArray_t array = array_of(1);
  const cudaTextureObject_t texture = texture_over(resource_of(array));
  cudaTextureObject_t* table = nullptr;
  cudaMalloc(&table, sizeof texture);
  cudaMemcpy(table, &texture, sizeof texture, cudaMemcpyHostToDevice);
  cudaDestroyTextureObject(texture);
  sample<<<1, 1>>>(table);
  cudaFree(table);
  cudaFreeArray(array);
}
