// Runs that are long enough to be sampled, or that pass through a library. The argument names one.
#include <cublas_v2.h>

#include "subject.h"

constexpr int kBlocks = 512;
constexpr int kThreads = 32;
constexpr int kTerms = 4096;

__global__ void count(float* out, float term, int odd_block) {
  float sum = odd_block < 0 || blockIdx.x == odd_block ? 1e8f : 0;
#pragma unroll 1
  for (int i = 0; i < kTerms; ++i) sum += term;  // COUNT
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

__global__ void reverse(const float* in, float* out) {
  out[blockIdx.x * blockDim.x + threadIdx.x] =
      in[(gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x] * 2;
}

int main(int, char** words) {
  const std::string scene = words[1];
  const Array<float> first(kBlocks * kThreads), second(kBlocks * kThreads);
  const int odd_block = scene == "rare" ? 300 : -1;
  count<<<scene == "library" ? 1 : kBlocks, kThreads>>>(first, 1, odd_block);
  const auto sum_at = [&](int i) { return (odd_block < 0 || i / kThreads == odd_block ? 1e8L : 0) + kTerms; };
  if (scene == "library") {
    cublasHandle_t handle = nullptr;
    const float factor = 3;
    cublasCreate(&handle);
    cublasSscal(handle, kThreads, &factor, first, 1);
    reverse<<<1, kThreads>>>(first, second);
  } else if (scene == "chain") {
    reverse<<<kBlocks, kThreads>>>(first, second);
  } else {
    return first.compare(sum_at), 0;
  }
  second.compare([&](int i) { return 2 * sum_at(i); });
}
