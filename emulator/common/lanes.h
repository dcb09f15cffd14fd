// A warp is the unit of execution: a register is 32 lanes, and a predicate is 32 bits.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "emulator/model/gpu.h"

namespace ptxemu {

template <class T>
struct alignas(64) Lanes : std::array<T, kWarpSize> {};

// A set of lanes. Iterating gives their numbers, lowest first.
struct LaneMask {
  uint32_t bits = 0;

  static constexpr LaneMask all() { return {~0U}; }
  static constexpr LaneMask only(unsigned lane) { return {1U << lane}; }
  static constexpr LaneMask below(unsigned lane) {
    return {static_cast<uint32_t>((uint64_t{1} << lane) - 1)};
  }

  constexpr bool has(unsigned lane) const { return (bits >> lane & 1) != 0; }
  constexpr unsigned first() const { return std::countr_zero(bits); }
  constexpr unsigned last() const { return kWarpSize - 1 - std::countl_zero(bits); }
  constexpr unsigned count() const { return std::popcount(bits); }
  constexpr bool is_one_run() const { return (((bits | (bits - 1)) + 1) & bits) == 0; }
  constexpr bool is_one_lane() const { return (bits & (bits - 1)) == 0 && bits != 0; }
  constexpr explicit operator bool() const { return bits != 0; }
  constexpr bool operator==(const LaneMask&) const = default;

  constexpr LaneMask operator~() const { return {~bits}; }
  constexpr LaneMask operator&(LaneMask other) const { return {bits & other.bits}; }
  constexpr LaneMask operator|(LaneMask other) const { return {bits | other.bits}; }
  constexpr LaneMask operator^(LaneMask other) const { return {bits ^ other.bits}; }
  constexpr LaneMask operator-(LaneMask other) const { return {bits & ~other.bits}; }
  constexpr LaneMask& operator&=(LaneMask other) { return *this = *this & other; }
  constexpr LaneMask& operator|=(LaneMask other) { return *this = *this | other; }
  constexpr LaneMask& operator-=(LaneMask other) { return *this = *this - other; }

  struct Iterator {
    uint32_t rest;
    constexpr unsigned operator*() const { return std::countr_zero(rest); }
    constexpr void operator++() { rest &= rest - 1; }
    constexpr bool operator==(const Iterator&) const = default;
  };
  constexpr Iterator begin() const { return {bits}; }
  static constexpr Iterator end() { return {0}; }
};

// Each lane's own bit. Compilers vectorise a test against this table better than a shift by the lane.
template <class T>
inline constexpr Lanes<T> kLaneBit = [] {
  Lanes<T> bits{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = T{1} << lane;
  return bits;
}();

// All ones if the lane is in the mask, else zero.
template <class T>
constexpr T spread(LaneMask mask, unsigned lane) {
  return (T{mask.bits} & kLaneBit<T>[lane]) == kLaneBit<T>[lane] ? ~T{0} : T{0};
}

}  // namespace ptxemu
