#include "emulator/machine/poison/peers.h"

namespace ptxemu {
namespace {

constexpr auto kOwnLanes = [] {
  WarpPoison::BirthLanes lanes{};
  for (unsigned lane = 0; lane < kWarpSize; ++lane) lanes[lane] = lane;
  return lanes;
}();

__attribute__((target_clones("avx2", "default"))) LaneMask lanes_holding(const Lanes<uint64_t>& values,
                                                                         uint64_t value) {
  uint64_t lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= values[lane] == value ? kLaneBit<uint64_t>[lane] : 0;
  return {static_cast<uint32_t>(lanes)};
}

}  // namespace

Peers Peers::first_of(Step& step, LaneMask among, const Lanes<uint64_t>* traits) {
  const unsigned lane = among.first();
  for (const Value& source : step.info.sources) {
    const LaneMask poisoned = step.frame.poison.lanes(source.slot);
    among &= poisoned.has(lane) ? step.frame.poison.in(source.slot).group_of(lane).lanes : ~poisoned;
  }
  if (traits != nullptr && !among.is_one_lane()) among &= lanes_holding(*traits, (*traits)[lane]);
  return {step, among};
}

// In place of a lane, the poison carries the number of its source through the rule.
Poison Peers::source_poison(size_t source) const {
  Poison poison = step_.source_poison(source, lane());
  if (!lanes_.is_one_lane()) poison.lane = kWarpSize + source;
  return poison;
}

Poison Peers::worst_source(size_t first) const {
  Poison worst;
  for (size_t i = first; i < step_.sources.size(); ++i) {
    if (step_.poisoned(i).has(lane())) worst.merge(source_poison(i));
  }
  return worst;
}

void Peers::give(size_t result, const Poison& poison) const {
  if (!poison || lanes_.is_one_lane()) return step_.given(result).set(lanes_, poison);
  step_.given(result).set(
      lanes_, poison,
      poison.lane < kWarpSize
          ? kOwnLanes
          : step_.frame.poison.in(step_.info.sources[poison.lane - kWarpSize].slot).birth_lanes());
}

void Peers::spoil_results(const Poison& cause, uint64_t bits) const {
  for (size_t i = 0; i < step_.results.size(); ++i) {
    const Value& result = step_.info.results[i];
    const uint64_t spoiled =
        result.width == Width::Predicate ? bits_under(1) : bits_under(all_bytes(result)) & bits;
    give(i, step_.spoiled(cause, UINT8_MAX, lane()).on_bits(spoiled));
  }
}

}  // namespace ptxemu
