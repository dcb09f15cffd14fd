#include "emulator/jit/scalars.h"

#include "support/bits.h"

namespace ptxemu::jit {
namespace {

constexpr Pattern kUniform{};

template <class C>
[[gnu::always_inline]] inline void spread_over(Lanes<C>& cells, C base, const Pattern& pattern,
                                               LaneMask lanes) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    cells[lane] ^= (cells[lane] ^ (base + static_cast<C>(pattern[lane]))) & spread<C>(lanes, lane);
}

template <class C>
[[gnu::always_inline]] inline bool follows(const Lanes<C>& cells, C base, const Pattern& pattern,
                                           LaneMask lanes) {
  C strays = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    strays |= (cells[lane] ^ (base + static_cast<C>(pattern[lane]))) & spread<C>(lanes, lane);
  return strays == 0;
}

const Pattern& pattern_of(const Shape& shape) { return shape.pattern != nullptr ? *shape.pattern : kUniform; }

// Code stores only the low word of a scalar that is no wider.
uint64_t base_of(const Plan& plan, uint32_t index, const Warp& warp) {
  const auto& [value, shape, word] = plan.scalars[index];
  return shape.constant.value_or(warp.frame().scalars[word] & low_bits(32 * cells_of(value.width)));
}

}  // namespace

// No code is compiled for a processor without AVX2.
[[gnu::target("avx2")]] void spread_scalars(const Plan& plan, const Plan::Scalars& which, const Warp& warp,
                                            LaneMask lanes) {
  for (const uint32_t index : which) {
    const auto& [value, shape, word] = plan.scalars[index];
    const uint64_t base = base_of(plan, index, warp);
    if (value.width == Width::Word) {
      spread_over<uint32_t>(warp.at<Lanes<uint32_t>>(value.slot), base, pattern_of(shape), lanes);
    } else if (value.width == Width::Double) {
      spread_over<uint64_t>(warp.at<Lanes<uint64_t>>(value.slot), base, pattern_of(shape), lanes);
    } else {
      auto& predicate = warp.at<LaneMask>(value.slot);
      predicate = base != 0 ? predicate | lanes : predicate - lanes;
    }
  }
}

[[gnu::target("avx2")]] bool collect_scalar(const Plan& plan, uint32_t which, const Warp& warp,
                                            LaneMask lanes, bool again) {
  const auto& [value, shape, word] = plan.scalars[which];
  const uint64_t base =
      (warp.read(value, lanes.first()) - shape.at(lanes.first())) & low_bits(32 * cells_of(value.width));
  if ((base & low_bits(shape.zeros)) != 0 ||
      ((again || shape.constant) && base != base_of(plan, which, warp)))
    return false;
  if (shape.frame_offset && base != warp.frame().start + *shape.frame_offset) return false;
  if (!shape.constant) warp.frame().scalars[word] = base;
  if (value.width == Width::Word)
    return follows<uint32_t>(warp.at<Lanes<uint32_t>>(value.slot), base, pattern_of(shape), lanes);
  if (value.width == Width::Double)
    return follows<uint64_t>(warp.at<Lanes<uint64_t>>(value.slot), base, pattern_of(shape), lanes);
  return (warp.at<LaneMask>(value.slot) & lanes) == (base != 0 ? lanes : LaneMask{});
}

}  // namespace ptxemu::jit
