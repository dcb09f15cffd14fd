#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emulator/ir/op.h"
#include "emulator/machine/poison/poison.h"

namespace ptxemu {

// The poison in the lanes of one register. Lanes whose poison differs only in the lane of its birth share one
// entry, so that a whole warp's moves as cheaply as a lane's.
class WarpPoison {
 public:
  using BirthLanes = std::array<uint8_t, kWarpSize>;
  struct Group {
    LaneMask lanes;
    Poison poison;  // its `lane` means nothing
  };

  LaneMask lanes() const { return lanes_; }
  const BirthLanes& birth_lanes() const { return birth_lanes_; }
  const Group& group_of(unsigned poisoned_lane) const;
  Poison at(unsigned lane) const;

  void set(LaneMask lanes, const Poison& poison);
  void set(LaneMask lanes, const Poison& poison, const BirthLanes& birth_lanes);
  void take(WarpPoison& other);  // in place of its own, in the lanes where that has any
  void clear(LaneMask lanes) {
    if (lanes_ & lanes) remove(lanes);
  }

 private:
  void add(LaneMask lanes, const Poison& poison);
  void remove(LaneMask lanes);

  LaneMask lanes_;  // first: see RegisterPoison::all
  BirthLanes birth_lanes_{};
  std::vector<Group> groups_;  // those without lanes are spare
};

// The poison in a frame's registers. Constants, which live in other banks, have none.
class RegisterPoison {
 public:
  explicit RegisterPoison(uint32_t cells) : cells_(cells) {}

  bool any() const { return poisoned_cells_ != 0; }
  struct Summary {
    uint64_t cells = 0;  // a bit for each of the first, where unset registers are; the rest share
    LaneMask lanes;

    bool meets(uint64_t some_cells, LaneMask some_lanes) const {
      return (cells & some_cells) != 0 && lanes & some_lanes;
    }
  };
  Summary summary() const { return any() ? summarise() : Summary{}; }
  static uint64_t bit_of(Slot slot) {
    return uint64_t{1} << (slot.cell() < 32 ? slot.cell() : 32 + slot.cell() % 32);
  }
  LaneMask lanes(Slot slot) const {
    return any() && slot.bank() == Bank::Frame ? in(slot).lanes() : LaneMask{};
  }
  Poison at(Slot slot, unsigned lane) const { return lanes(slot) ? in(slot).at(lane) : Poison{}; }
  // By cell, and each begins with its lanes. For compiled code.
  const WarpPoison* all() {
    poisons_.resize(cells_);
    return poisons_.data();
  }
  const WarpPoison& in(Slot poisoned_slot) const { return poisons_[poisoned_slot.cell()]; }

  void set(Slot slot, LaneMask lanes, const Poison& poison) {
    to_poison(slot).set(lanes, poison);
  }  // not none
  void take(Slot slot, WarpPoison& poison) {
    if (poison.lanes()) to_poison(slot).take(poison);
  }
  void clear(Slot slot, LaneMask lanes);
  void clear(LaneMask lanes);

 private:
  Summary summarise() const;
  WarpPoison& to_poison(Slot slot);

  uint32_t cells_;
  uint32_t poisoned_cells_ = 0;
  std::vector<WarpPoison> poisons_;  // by cell, once any has had poison
};

}  // namespace ptxemu
