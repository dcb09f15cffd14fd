#include "emulator/machine/poison/watch.h"

#include <algorithm>

#include "emulator/common/float_format.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu {
namespace {

struct NonFinite {
  LaneMask all;
  LaneMask nans;
};

template <class C>
[[gnu::always_inline]] inline NonFinite classify(const Lanes<C>& cells, numerics::Format format) {
  C beyond = 0;
  C nans = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto magnitude = static_cast<std::make_signed_t<C>>(cells[lane] & (format.sign_bit() - 1));
    const auto infinity = static_cast<std::make_signed_t<C>>(format.infinity());
    beyond |= magnitude >= infinity ? kLaneBit<C>[lane] : 0;
    nans |= magnitude > infinity ? kLaneBit<C>[lane] : 0;
  }
  return {{static_cast<uint32_t>(beyond)}, {static_cast<uint32_t>(nans)}};
}

__attribute__((target_clones("avx2", "default"))) NonFinite classify_singles(const Lanes<uint32_t>& cells) {
  return classify(cells, numerics::kF32);
}

__attribute__((target_clones("avx2", "default"))) NonFinite classify_doubles(const Lanes<uint64_t>& cells) {
  return classify(cells, numerics::kF64);
}

NonFinite classify(ptx::Type type, const void* cells) {
  return type == ptx::Type::F32 ? classify_singles(*static_cast<const Lanes<uint32_t>*>(cells))
                                : classify_doubles(*static_cast<const Lanes<uint64_t>*>(cells));
}

}  // namespace

// As `is_born`, for all lanes of the commonest ops.
bool only_hands_on(const Warp& warp, const Op& op, const void* result) {
  const OpInfo& info = *op.info;
  const auto is_plain = [](const Value& value) {
    return value.type == ptx::Type::F32 || value.type == ptx::Type::F64;
  };
  if (info.library_answer || !is_plain(info.results.front()) ||
      !std::ranges::all_of(info.sources, is_plain) || shows_every_nan(warp))
    return false;
  NonFinite born = classify(info.results.front().type, result);
  const uint32_t* wanted = warp.cta().stepper().sightings().wanted(warp.cta().context());
  if (born.nans & warp.active() && wanted[Sightings::index_of(info, Sightings::kHandedOn)] != 0) return false;
  born.all -= born.nans;
  for (const Value& source : info.sources) {
    const NonFinite given = classify(source.type, &warp.at<Cell>(source.slot));
    born = {born.all - given.all, born.nans - given.nans};
  }
  return !((born.all | born.nans) & warp.active());
}

bool shows_every_nan(const Warp& warp) { return !warp.cta().context().write_listeners.empty(); }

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
