// A 2D array of floats, and objects over it.
#pragma once

#include <vector>

#include "../runtime/require.h"

constexpr int kWidth = 16;
constexpr int kHeight = 8;
constexpr size_t kRowBytes = kWidth * sizeof(float);

inline cudaResourceDesc resource_of(cudaArray_t array) { return {cudaResourceTypeArray, {{array}}}; }

inline cudaArray_t array_of(float value) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  const std::vector<float> texels(kWidth * kHeight, value);
  cudaArray_t array;
  OK(cudaMallocArray(&array, &format, kWidth, kHeight, cudaArraySurfaceLoadStore));
  OK(cudaMemcpy2DToArray(array, 0, 0, texels.data(), kRowBytes, kRowBytes, kHeight, cudaMemcpyHostToDevice));
  return array;
}

inline cudaTextureObject_t texture_over(const cudaResourceDesc& resource) {
  cudaTextureDesc how{};
  how.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t texture;
  OK(cudaCreateTextureObject(&texture, &resource, &how, nullptr));
  return texture;
}

inline cudaSurfaceObject_t surface_over(cudaArray_t array) {
  const cudaResourceDesc resource = resource_of(array);
  cudaSurfaceObject_t surface;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

__device__ float sink[kWidth * kHeight];
