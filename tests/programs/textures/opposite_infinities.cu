// expect: nan
// findings: 1
#include <cmath>

#include "image.h"

__global__ void resample(cudaTextureObject_t image) {
  const float value = tex2D<float>(image, threadIdx.x, 0.5f);  // FAULT
  sink[threadIdx.x] = 2 * value;
}

int main() {
  const cudaArray_t array = array_of(INFINITY);
  const float low = -INFINITY;
  cudaMemcpy2DToArray(array, 3 * sizeof low, 0, &low, sizeof low, sizeof low, 1, cudaMemcpyHostToDevice);
  resample<<<1, kWidth>>>(texture_over(resource_of(array)));
  cudaFreeArray(array);
}
