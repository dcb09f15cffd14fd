// Divergence: lanes leave a loop at different times.
#include "harness.h"

__host__ __device__ inline int escapeTime(int x, int y, int n) {
  float cr = 3.0f * x / n - 2.0f, ci = 3.0f * y / n - 1.5f, zr = 0, zi = 0;
  int step = 0;
  for (; step < 256 && zr * zr + zi * zi < 4.0f; ++step) {
    float next = zr * zr - zi * zi + cr;
    zi = 2.0f * zr * zi + ci;
    zr = next;
  }
  return step;
}

__global__ void mandelbrot(int* image, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < n && y < n) image[y * n + x] = escapeTime(x, y, n);
}

int main(int argc, char** argv) {
  const int n = sizeArgument(argc, argv, 1000);
  std::vector<int> image(size_t(n) * n);
  int* dimage = upload(image);
  double kernel =
      kernelSeconds([&] { mandelbrot<<<dim3((n + 15) / 16, (n + 15) / 16), dim3(16, 16)>>>(dimage, n); });
  double native = seconds([&] {
    for (int y = 0; y < n; ++y)
      for (int x = 0; x < n; ++x) image[y * n + x] = escapeTime(x, y, n);
  });
  return report("mandelbrot", n, kernel, native, download(dimage, image.size()), image, 5e-2);
}
