// Each of cuRAND's device generators, through each distribution.
#include <curand_kernel.h>
#include <curand_mtgp32_host.h>

#include "../device_array.h"
#include "digest.h"

constexpr int kThreads = 64;
constexpr int kDraws = 40;
constexpr int kRounds = 4;

template <class State>
__device__ void draw(State* state, double* out) {
  out += threadIdx.x * kDraws;
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    *out++ = curand(state);
    *out++ = curand_uniform(state);
    *out++ = curand_uniform_double(state);
    *out++ = curand_normal(state);
    *out++ = curand_normal_double(state);
    *out++ = curand_log_normal(state, 1.0f, 0.5f);
    *out++ = curand_log_normal_double(state, 1.0, 0.5);
#pragma unroll 1
    for (const double mean : {3.0, 200.0, 9000.0}) *out++ = curand_poisson(state, mean);
  }
}

template <class State>
__global__ void pseudorandom(double* out) {
  State state;
  curand_init(1234, threadIdx.x * 1000, 77, &state);
  draw(&state, out);
}

__global__ void quasirandom(unsigned* directions, double* out) {
  curandStateScrambledSobol32 state;
  curand_init(directions, 0x9e3779b9, threadIdx.x * 1000, &state);
  draw(&state, out);
}

// The block draws together, so its threads must draw equally often.
__global__ void mersenne_twister(curandStateMtgp32* state, double* out) {
  for (int i = 0; i < kDraws; i += 2) {
    out[threadIdx.x * kDraws + i] = curand_uniform(state);
    out[threadIdx.x * kDraws + i + 1] = curand_normal(state);
  }
}

int main() {
  const DeviceArray<double> out(kThreads * kDraws, 0.0);
  pseudorandom<curandStateXORWOW><<<1, kThreads>>>(out);
  print_digest("XORWOW", out.read());
  pseudorandom<curandStateMRG32k3a><<<1, kThreads>>>(out);
  print_digest("MRG32k3a", out.read());
  pseudorandom<curandStatePhilox4_32_10><<<1, kThreads>>>(out);
  print_digest("Philox", out.read());

  std::vector<unsigned> directions{1u << 31};
  while (directions.size() < 32) directions.push_back(directions.back() ^ directions.back() >> 1);
  quasirandom<<<1, kThreads>>>(DeviceArray<unsigned>(directions), out);
  print_digest("Sobol", out.read());

  const DeviceArray<mtgp32_kernel_params> constants(1, {});
  const DeviceArray<curandStateMtgp32> state(1, {});
  curandMakeMTGP32Constants(mtgp32dc_params_fast_11213, constants);
  curandMakeMTGP32KernelState(state, mtgp32dc_params_fast_11213, constants, 1, 1234);
  mersenne_twister<<<1, kThreads>>>(state, out);
  print_digest("MTGP32", out.read());
  return verdict(true);
}
