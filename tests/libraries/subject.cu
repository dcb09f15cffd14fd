// A kernel, a product, a scaling and a kernel, one after another. The first argument may choose a scene.
#include <cublas_v2.h>

#include <cstdio>
#include <cstring>
#include <vector>

__global__ void fill(float* a, float least) { a[threadIdx.x] = sqrtf(threadIdx.x + least); }  // FILL
__global__ void twice(const float* c, float* out) { out[threadIdx.x] = 2 * c[threadIdx.x]; }  // TWICE

// Large enough to be shared among threads.
void print_large_product(cublasHandle_t h) {
  constexpr int kN = 700;
  std::vector<float> host(kN * kN);
  for (size_t i = 0; i < host.size(); ++i) host[i] = 1.0F / (1 + i % 977);
  const float one = 1, zero = 0;
  float* both;
  cudaMalloc(&both, 2 * host.size() * sizeof(float));
  cudaMemcpy(both, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_T, kN, kN, kN, &one, both, kN, both, kN, &zero, both + kN * kN, kN);
  cudaMemcpy(host.data(), both + kN * kN, host.size() * sizeof(float), cudaMemcpyDeviceToHost);
  unsigned hash = 0;
  for (const float value : host) hash = hash * 31 + reinterpret_cast<const unsigned&>(value);
  std::printf("%x\n", hash);
}

// Each element is a run of its own.
void scale_every_other(cublasHandle_t h) {
  constexpr int kN = 200'000;
  const float half = 0.5F;
  float* x;
  cudaMalloc(&x, 2 * kN * sizeof(float));
  cudaMemset(x, 1, 2 * kN * sizeof(float));
  for (int i = 0; i < 2; ++i) cublasSscal(h, kN, &half, x, 2);
}

int main(int count, char** words) {
  const auto is = [&](const char* scene) { return count > 1 && std::strcmp(words[1], scene) == 0; };
  cublasHandle_t h;
  if (cublasCreate(&h) != CUBLAS_STATUS_SUCCESS) return 2;
  if (is("large")) return print_large_product(h), 0;
  if (is("strided")) return scale_every_other(h), 0;
  float *a, *c, *out, result[16];
  for (float** each : {&a, &c, &out}) cudaMalloc(each, sizeof result);
  const float one = 1, beta = is("fresh") ? 1 : 0, half = 0.5F;
  fill<<<1, 16>>>(a, is("nan") ? -1 : 0);
  cublasSgemm(h, CUBLAS_OP_N, CUBLAS_OP_N, 4, 4, 4, &one, a, 4, a, 4, &beta, c, 4);  // PRODUCT
  cublasSscal(h, 16, &half, c, 1);                                                   // SCALING
  twice<<<1, 16>>>(c, out);
  cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%.3f\n", result[5]);
}
