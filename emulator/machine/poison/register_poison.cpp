#include "emulator/machine/poison/register_poison.h"

#include <utility>

namespace ptxemu {

const WarpPoison::Group& WarpPoison::group_of(unsigned poisoned_lane) const {
  const Group* group = groups_.data();
  while (!group->lanes.has(poisoned_lane)) ++group;
  return *group;
}

Poison WarpPoison::at(unsigned lane) const {
  if (!lanes_.has(lane)) return {};
  Poison poison = group_of(lane).poison;
  poison.lane = birth_lanes_[lane];
  return poison;
}

void WarpPoison::set(LaneMask lanes, const Poison& poison) {
  add(lanes, poison);
  if (lanes == LaneMask::all()) return birth_lanes_.fill(poison.lane);
  for (const unsigned lane : lanes) birth_lanes_[lane] = poison.lane;
}

void WarpPoison::set(LaneMask lanes, const Poison& poison, const BirthLanes& birth_lanes) {
  add(lanes, poison);
  if (lanes == lanes_) {
    birth_lanes_ = birth_lanes;
  } else {
    for (const unsigned lane : lanes) birth_lanes_[lane] = birth_lanes[lane];
  }
}

void WarpPoison::take(WarpPoison& other) {
  if (!lanes_) {
    lanes_ = std::exchange(other.lanes_, {});
    birth_lanes_ = other.birth_lanes_;
    groups_.swap(other.groups_);
    return;
  }
  for (const Group& group : other.groups_) {
    if (group.lanes) set(group.lanes, group.poison, other.birth_lanes_);
  }
  other.clear(LaneMask::all());
}

// A spare entry often has the right birth still, and then no count of references changes.
void WarpPoison::add(LaneMask lanes, const Poison& poison) {
  clear(lanes);
  if (!poison) return;
  lanes_ |= lanes;
  Group* spare = nullptr;
  for (Group& group : groups_) {
    const Poison& held = group.poison;
    if (held.birth == poison.birth && held.taint == poison.taint && held.bytes == poison.bytes &&
        held.spliced == poison.spliced && held.sound_bits == poison.sound_bits) {
      group.lanes |= lanes;
      return;
    }
    if (!group.lanes) spare = &group;
  }
  if (spare == nullptr) spare = &groups_.emplace_back();
  spare->lanes = lanes;
  spare->poison = poison;
}

void WarpPoison::remove(LaneMask lanes) {
  constexpr size_t kMostSpare = 4;
  lanes_ -= lanes;
  if (!lanes_ && groups_.size() > kMostSpare) groups_.clear();
  for (Group& group : groups_) group.lanes -= lanes;
}

WarpPoison& RegisterPoison::to_poison(Slot slot) {
  poisons_.resize(cells_);
  if (!in(slot).lanes()) ++poisoned_cells_;
  return poisons_[slot.cell()];
}

RegisterPoison::Summary RegisterPoison::summarise() const {
  Summary summary;
  for (uint32_t cell = 0, left = poisoned_cells_; left != 0; ++cell) {
    if (!poisons_[cell].lanes()) continue;
    summary.cells |= bit_of({Bank::Frame, cell});
    summary.lanes |= poisons_[cell].lanes();
    --left;
  }
  return summary;
}

void RegisterPoison::clear(Slot slot, LaneMask lanes) {
  if (!(this->lanes(slot) & lanes)) return;
  poisons_[slot.cell()].clear(lanes);
  if (!in(slot).lanes()) --poisoned_cells_;
}

void RegisterPoison::clear(LaneMask lanes) {
  for (uint32_t cell = 0; any() && cell < cells_; ++cell) clear({Bank::Frame, cell}, lanes);
}

}  // namespace ptxemu
