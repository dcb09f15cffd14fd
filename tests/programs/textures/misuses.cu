// Each of these gives zeros or garbage on a device, with no error, until the last.
// expect: out-of-bounds
// findings: 6
// says: tex1D cannot read a texture over linear memory, and gives zeros
// says: of a buffer (64 bytes)
// says: a null texture object is used
// says: a texture object and a surface object cannot stand in for each other
// says: cudaMemcpy2DFromArray copies (64 bytes, 9, 1) at (0, 0, 0) of an array of (64 bytes, 8, 1)
// says: a surface access of 4 bytes at (64, 0, 0) lies outside its array of (64 bytes, 8, 1)
#include "image.h"

__global__ void sample_buffer(cudaTextureObject_t buffer) { sink[0] = tex1D<float>(buffer, 2); }  // FAULT
__global__ void overrun(cudaTextureObject_t buffer) { sink[1] = tex1Dfetch<float>(buffer, kWidth); }
__global__ void use_null(cudaTextureObject_t image) { sink[2] = tex2D<float>(image, 0, 0); }
__global__ void use_surface(cudaTextureObject_t image) { sink[3] = tex2D<float>(image, 0, 0); }
__global__ void paint(cudaSurfaceObject_t image) { surf2Dwrite(1.0f, image, threadIdx.x * sizeof(float), 0); }

int main() {
  cudaResourceDesc too_long{cudaResourceTypeLinear};
  too_long.res.linear = {nullptr, cudaCreateChannelDesc<float>(), 2 * kRowBytes};
  cudaMalloc(&too_long.res.linear.devPtr, kRowBytes);
  const cudaArray_t array = array_of(1);
  sample_buffer<<<1, 1>>>(texture_over(too_long));
  overrun<<<1, 1>>>(texture_over(too_long));
  use_null<<<1, 1>>>(0);
  use_surface<<<1, 1>>>(surface_over(array));
  OK(cudaDeviceSynchronize());

  float rows[kHeight + 1][kWidth];
  cudaMemcpy2DFromArray(rows, kRowBytes, array, 0, 0, kRowBytes, kHeight + 1, cudaMemcpyDeviceToHost);
  paint<<<1, kWidth + 1>>>(surface_over(array));
  REQUIRE(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
}
