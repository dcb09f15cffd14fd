// Records one approximate function on a GPU, for fit_sfu.
//
//     nvcc -arch=sm_90 record.cu -o record
//     record NAME FIRST COUNT > FILE
//
// The inputs are COUNT consecutive f32 bit patterns from FIRST, both in hex. Each little-endian 32-bit
// word of the output is a result minus the one before it, which compresses well.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

namespace {

enum Function { kRcp, kRsqrt, kSqrt, kEx2, kLg2, kSin, kTanh, kFunctions };
const char* const kNames[kFunctions] = {"rcp", "rsqrt", "sqrt", "ex2", "lg2", "sin", "tanh"};

__global__ void evaluate(int function, uint32_t first, uint32_t count, uint32_t* results) {
  const uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  uint32_t x = first + i;
  switch (function) {
    case kRcp: asm("rcp.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kRsqrt: asm("rsqrt.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kSqrt: asm("sqrt.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kEx2: asm("ex2.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kLg2: asm("lg2.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kSin: asm("sin.approx.ftz.f32 %0, %0;" : "+r"(x)); break;
    case kTanh: asm("tanh.approx.f32 %0, %0;" : "+r"(x)); break;
  }
  results[i] = x;
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "record: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

}  // namespace

int main(int argc, char** argv) {
  int function = 0;
  while (argc == 4 && function < kFunctions && std::strcmp(argv[1], kNames[function]) != 0) ++function;
  if (argc != 4 || function == kFunctions) {
    std::fprintf(stderr, "usage: record rcp|rsqrt|sqrt|ex2|lg2|sin|tanh FIRST COUNT\n");
    return 2;
  }
  const uint32_t first = std::strtoul(argv[2], nullptr, 16);
  const uint32_t count = std::strtoul(argv[3], nullptr, 16);

  std::vector<uint32_t> results(count);
  uint32_t* device = nullptr;
  check(cudaMalloc(&device, sizeof(uint32_t) * count));
  evaluate<<<count / 256 + 1, 256>>>(function, first, count, device);
  check(cudaGetLastError());
  check(cudaMemcpy(results.data(), device, sizeof(uint32_t) * count, cudaMemcpyDeviceToHost));
  check(cudaFree(device));

  std::adjacent_difference(results.begin(), results.end(), results.begin());
  return std::fwrite(results.data(), sizeof(uint32_t), count, stdout) == count ? 0 : 1;
}
