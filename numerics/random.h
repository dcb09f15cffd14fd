// A GPU's random numbers, as cuRAND and PyTorch make them.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "numerics/sfu.h"

namespace ptxemu::numerics {

// Salmon and others' Philox4x32-10.
inline std::array<uint32_t, 4> philox(uint64_t seed, uint64_t thread, uint64_t counter) {
  auto words = std::bit_cast<std::array<uint32_t, 4>>(std::array{counter, thread});
  auto key = std::bit_cast<std::array<uint32_t, 2>>(seed);
  for (int round = 0; round < 10; ++round, key[0] += 0x9e3779b9, key[1] += 0xbb67ae85) {
    const uint64_t first = uint64_t{0xd2511f53} * words[0];
    const uint64_t second = uint64_t{0xcd9e8d57} * words[2];
    words = {static_cast<uint32_t>(second >> 32) ^ words[1] ^ key[0], static_cast<uint32_t>(second),
             static_cast<uint32_t>(first >> 32) ^ words[3] ^ key[1], static_cast<uint32_t>(first)};
  }
  return words;
}

// In (0, 1].
inline float uniform_float(uint32_t bits) { return static_cast<float>(bits) * 0x1p-32F + 0x1p-33F; }
inline float uniform_float(uint64_t bits) { return uniform_float(static_cast<uint32_t>(bits >> 32)); }
inline double uniform_double(uint32_t bits) { return bits * 0x1p-32 + 0x1p-32; }
inline double uniform_double(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53 + 0x1p-54; }
inline double uniform_double(uint32_t low, uint32_t high) {
  return uniform_double((low ^ uint64_t{high} << 21) << 11);
}

// The logarithm is the host's, so the last bit may not be a GPU's.
template <class T>
std::array<T, 2> box_muller(T radial, T angular) {
  const T radius = std::sqrt(-2 * std::log(radial));
  const T angle = angular * 2 * std::numbers::pi_v<T>;
  return {radius * std::sin(angle), radius * std::cos(angle)};
}

// The same from two words, with a GPU's approximate sine and cosine.
inline std::array<float, 2> normal_floats(uint32_t radial, uint32_t angular) {
  constexpr float kStep = 0x1p-31F * std::numbers::pi_v<float>;
  const float radius = std::sqrt(-2 * std::log(uniform_float(radial)));
  const auto angle = std::bit_cast<uint32_t>(std::fma(static_cast<float>(angular), kStep, kStep / 2));
  return {radius * std::bit_cast<float>(sfu::sin(angle)), radius * std::bit_cast<float>(sfu::cos(angle))};
}

}  // namespace ptxemu::numerics
