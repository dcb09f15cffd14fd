// Runs kernels on fixed inputs, and prints a line for each: its name and three hashes of its results.
//   1. ordinary inputs
//   2. inputs among which are zeros, subnormals, infinities, and values whose products leave the range
//   3. both, with all NaNs counted as equal
// Arguments narrow the run to the kernels that they name. With --values, every result is printed too.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <string>
#include <vector>

constexpr int kOrdinaryThreads = 256;
constexpr int kThreads = 384;
constexpr int kInputs = 6;
constexpr int kOutputs = 4;

// Inputs are built from integers, so that no host arithmetic can change them.
template <typename BitsType, int kExponentBits, int kFractionBits>
struct Layout {
  using Bits = BitsType;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr uint64_t kSign = uint64_t{1} << (kExponentBits + kFractionBits);
  static constexpr uint64_t kInfinity = uint64_t{2 * kBias + 1} << kFractionBits;

  static bool is_nan(Bits bits) { return (bits & (kSign - 1)) > kInfinity; }

  static Bits make(uint64_t random, int exponent, bool whole = false) {
    const uint64_t fraction = whole ? 0 : random & ((uint64_t{1} << kFractionBits) - 1);
    return Bits((random >> 63 ? kSign : 0) | uint64_t(exponent + kBias) << kFractionBits | fraction);
  }

  static Bits ordinary(uint64_t random) { return make(random, int(random >> 56 & 3) - 2); }

  static Bits edge(uint64_t random) {
    const int spread = int(random >> 60 & 3);
    switch (random >> 52 & 31) {
      case 0:
      case 1: return make(random, -kBias, true);
      case 2: return make(random, kBias + 1, true);
      case 3: return make(random, 0, true);
      case 4: return make(random, -kBias);
      case 5: return make(random, 1 - kBias + spread);
      case 6: return make(random, kBias - spread);
      case 7: return make(random, -kBias / 2 - spread);
      case 8: return make(random, kBias / 2 + spread - 1);
      default: return ordinary(random);
    }
  }
};

template <typename T>
struct LayoutOf;
template <>
struct LayoutOf<float> : Layout<uint32_t, 8, 23> {};
template <>
struct LayoutOf<double> : Layout<uint64_t, 11, 52> {};
template <>
struct LayoutOf<__half> : Layout<uint16_t, 5, 10> {};
template <>
struct LayoutOf<__half2> : LayoutOf<__half> {};
template <>
struct LayoutOf<__nv_bfloat16> : Layout<uint16_t, 8, 7> {};
template <>
struct LayoutOf<__nv_bfloat162> : LayoutOf<__nv_bfloat16> {};

// SplitMix64's finaliser.
inline uint64_t mix(uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

inline void require(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

class Harness {
 public:
  Harness(int argc, char** argv) : chosen_(argv + 1, argv + argc), values_(chosen_.erase("--values") != 0) {}

  template <typename T>
  void run(const char* name, void (*kernel)(const T*, T*, T, T, int)) {
    using L = LayoutOf<T>;
    constexpr int kParts = sizeof(T) / sizeof(typename L::Bits);
    const auto is_edge = [](size_t index) { return index / kParts % kThreads >= kOrdinaryThreads; };
    if (!chosen_.empty() && chosen_.count(name) == 0) return;

    std::vector<typename L::Bits> in(kInputs * kThreads * kParts);
    for (size_t i = 0; i < in.size(); ++i) in[i] = is_edge(i) ? L::edge(mix(i)) : L::ordinary(mix(i));
    const auto out = launch(kernel, in, kOutputs * kThreads * kParts);

    uint64_t hashes[3] = {};
    for (size_t i = 0; i < out.size(); ++i) {
      hashes[is_edge(i)] = mix(hashes[is_edge(i)] ^ out[i]);
      hashes[2] = mix(hashes[2] ^ (L::is_nan(out[i]) ? ~uint64_t{0} : out[i]));
    }
    std::printf("%s", name);
    for (const uint64_t hash : hashes) std::printf(" %08" PRIx64, hash >> 32);
    for (size_t i = 0; values_ && i < out.size(); ++i) std::printf(" %" PRIx64, uint64_t{out[i]});
    std::printf("\n");
  }

 private:
  template <typename T, typename Bits>
  static std::vector<Bits> launch(void (*kernel)(const T*, T*, T, T, int), const std::vector<Bits>& in,
                                  size_t results) {
    std::vector<Bits> out(results);
    T* device = nullptr;
    require(cudaMalloc(&device, (kInputs + kOutputs) * kThreads * sizeof(T)));
    require(cudaMemcpy(device, in.data(), in.size() * sizeof(Bits), cudaMemcpyHostToDevice));
    T scalars[2];
    std::memcpy(static_cast<void*>(scalars), in.data(), sizeof scalars);
    // ptxas unrolls loops up to sixteen times: 31 trips reach each copy of the body.
    kernel<<<kThreads / 128, 128>>>(device, device + kInputs * kThreads, scalars[0], scalars[1], 31);
    require(cudaGetLastError());
    require(
        cudaMemcpy(out.data(), device + kInputs * kThreads, results * sizeof(Bits), cudaMemcpyDeviceToHost));
    require(cudaFree(device));
    return out;
  }

  std::set<std::string> chosen_;
  bool values_;
};
