// Destroying an object right after its launch is fine. Launching with it afterwards is not.
// expect: use-after-free
// findings: 1
// says: a texture object is used after it was destroyed
#include "image.h"

__global__ void early(cudaTextureObject_t image) { sink[0] = tex2D<float>(image, 1, 1); }
__global__ void late(cudaTextureObject_t image) { sink[1] = tex2D<float>(image, 1, 1); }  // FAULT

int main() {
  const cudaArray_t array = array_of(1);
  const cudaTextureObject_t texture = texture_over(resource_of(array));
  early<<<1, 1>>>(texture);
  cudaDestroyTextureObject(texture);  // CAUSE
  late<<<1, 1>>>(texture);
  cudaFreeArray(array);
}
