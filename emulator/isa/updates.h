// What atomics and reducing copies make of a value in memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "emulator/common/float_format.h"
#include "numerics/arithmetic.h"
#include "numerics/compare.h"
#include "numerics/host_half.h"

namespace ptxemu::isa::updates {

template <class T>
struct Update {
  T old;
  T operand;
  T replacement;  // of cas
  bool global;
};

template <class T>
constexpr T add(Update<T> u) {
  return u.old + u.operand;
}
template <class T>
constexpr T min(Update<T> u) {
  return std::min(u.old, u.operand);
}
template <class T>
constexpr T max(Update<T> u) {
  return std::max(u.old, u.operand);
}
template <class T>
constexpr T bit_and(Update<T> u) {
  return u.old & u.operand;
}
template <class T>
constexpr T bit_or(Update<T> u) {
  return u.old | u.operand;
}
template <class T>
constexpr T bit_xor(Update<T> u) {
  return u.old ^ u.operand;
}
template <class T>
constexpr T exch(Update<T> u) {
  return u.operand;
}
template <class T>
constexpr T cas(Update<T> u) {
  return u.old == u.operand ? u.replacement : u.old;
}
constexpr uint32_t inc(Update<uint32_t> u) { return u.old >= u.operand ? 0 : u.old + 1; }
constexpr uint32_t dec(Update<uint32_t> u) { return u.old == 0 || u.old > u.operand ? u.operand : u.old - 1; }

// On an H100, L2 does global atomics with an adder of its own, and shared ones are loops around an add.
inline uint32_t add_f32(Update<uint32_t> u) {
  constexpr numerics::Mode kFlushing{.subnormals = numerics::Subnormals::Flush};
  return u.global ? numerics::host::add<uint32_t, kFlushing>(u.old, u.operand)
                  : numerics::host::add(u.old, u.operand);
}

inline uint64_t add_f64(Update<uint64_t> u) {
  if (u.global && numerics::kF64.is_nan(u.operand)) return u.operand;
  if (u.global && numerics::kF64.is_nan(u.old)) return u.old;
  return numerics::host::add(u.old, u.operand);
}

enum class HalfOp : uint8_t { Add, Min, Max };

template <class T, ptx::Type kElement, HalfOp kOp>
T on_halves(Update<T> u) {
  constexpr numerics::Format kFormat = kElement == ptx::Type::F16 ? numerics::kF16 : numerics::kBf16;
  T result = 0;
  for (unsigned shift = 0; shift < sizeof(T) * 8; shift += 16) {
    const uint32_t a = u.old >> shift & 0xffff;
    const uint32_t b = u.operand >> shift & 0xffff;
    result |= (kOp == HalfOp::Add ? numerics::host::add_halves<kFormat>(a, b)
                                  : numerics::host::extreme_of_halves<kFormat, kOp == HalfOp::Max>(a, b))
              << shift;
  }
  return result;
}

}  // namespace ptxemu::isa::updates
