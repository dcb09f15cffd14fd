// A warp's floats, of any type, as doubles.
#pragma once

#include <cmath>
#include <optional>

#include "emulator/common/lanes.h"
#include "frontend/types.h"

// For the functions whose loops over lanes take the time. Clang would want it on their declarations too.
#ifdef __clang__
#define PTXEMU_VECTORISED
#else
#define PTXEMU_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#endif

namespace ptxemu::accuracy {

using Row = Lanes<double>;
inline constexpr Row kZeros{};

template <class Formula>
[[gnu::always_inline]] inline void fill(Row& row, Formula formula) {
#ifndef __clang__
#pragma GCC ivdep
#endif
  for (unsigned lane = 0; lane < kWarpSize; ++lane) row[lane] = formula(lane);
}

template <class Test>
[[gnu::always_inline]] inline LaneMask where(Test test) {
  uint64_t bits = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    bits |= kLaneBit<uint64_t>[lane] & (0 - static_cast<uint64_t>(test(lane)));
  return {static_cast<uint32_t>(bits)};
}

[[gnu::always_inline]] inline bool is_in(LaneMask lanes, unsigned lane) {
  return (lanes.bits & kLaneBit<uint64_t>[lane]) != 0;
}

// What the analysis needs to know of a scalar float type.
struct Precision {
  ptx::Type type = ptx::Type::None;
  unsigned bytes = 0;
  unsigned fraction_bits = 0;  // as stored
  double roundoff = 0;         // half a unit in the last place of 1
  double least_normal = 0;
  double greatest = 0;
};

// Of a type's elements. Null for one that is not followed.
const Precision* precision_of(ptx::Type type);

// The floats whose last byte is byte `top` of each lane's bits.
void decode(const Precision& precision, const Lanes<uint64_t>& bits, unsigned top, Row& values);

}  // namespace ptxemu::accuracy
