#include "emulator/machine/poison/watch.h"

#include "emulator/machine/exec/cta.h"

namespace ptxemu {

LaneMask flushable_lanes(const Warp& warp, const Op& op) {
  constexpr int32_t kMagnitude = 0x7fff'ffff;
  constexpr int32_t kSmallestNormal = 0x0080'0000;
  constexpr int32_t kInfinity = 0x7f80'0000;
  static constexpr Lanes<uint32_t> kZeros{};
  const std::vector<Value>& sources = op.info->sources;
  const auto source = [&](size_t index) -> const Lanes<uint32_t>& {
    return index < sources.size() ? warp.at<Lanes<uint32_t>>(sources[index].slot) : kZeros;
  };
  const Lanes<uint32_t>& first = source(0);
  const Lanes<uint32_t>& second = source(sources.size() > 1 ? 1 : 0);
  const Lanes<uint32_t>& third = source(2);

  LaneMask product_lost;
  LaneMask sum_lost;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const int32_t a = static_cast<int32_t>(first[lane]) & kMagnitude;
    const int32_t b = static_cast<int32_t>(second[lane]) & kMagnitude;
    const int32_t c = static_cast<int32_t>(third[lane]) & kMagnitude;
    const bool product = (a != 0) & (b != 0) & (a < kInfinity) & (b < kInfinity) & (c < kSmallestNormal);
    const bool sum = (a != b) | ((a != 0) & (a < kSmallestNormal));
    product_lost.bits |= (0U - product) & kLaneBit<uint32_t>[lane];
    sum_lost.bits |= (0U - sum) & kLaneBit<uint32_t>[lane];
  }
  return op.info->has(kMultiplies) ? product_lost : sum_lost;
}

bool deserves_care(const Warp& warp, const Op& op, LaneMask zero, LaneMask non_finite) {
  if (warp.supervised()) return false;
  if (non_finite) return true;
  return zero && watches_zeros(op) && warp.cta().stepper().follows_flushes() &&
         zero & flushable_lanes(warp, op);
}

}  // namespace ptxemu
