// expect: nan
// findings: 1
#include "image.h"

__global__ void take_roots(cudaTextureObject_t from, cudaSurfaceObject_t to) {
  const float root = sqrtf(tex2D<float>(from, threadIdx.x, 0));  // FAULT
  surf2Dwrite(root, to, threadIdx.x * sizeof root, 0);
}

int main() {
  const cudaArray_t from = array_of(-4), to = array_of(0);
  take_roots<<<1, kWidth>>>(texture_over(resource_of(from)), surface_over(to));
  cudaFreeArray(from);
  cudaFreeArray(to);
}
