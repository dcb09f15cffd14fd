#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "emulator/machine/events/provenance.h"
#include "emulator/machine/poison/register_poison.h"
#include "emulator/machine/poison/sightings.h"

namespace ptxemu {

class Warp;
struct InstructionEvent;

// Runs one op at a time, with care: it keeps the operands, checks each lane's access, moves poison along
// and notifies instruction listeners. A warp comes here when a handler gives up, while it holds poison, or
// while it is single-stepped. So handlers know nothing of all that, and a clean warp pays nothing for it.
class Stepper {
 public:
  const Op* step(Warp& warp, const Op* op);

  void reset();  // for another CTA
  Cell* scratch() { return scratch_.data(); }
  Provenance& provenance() { return provenance_; }  // of the step under way, if the CTA is single-stepped
  // Flushes are only explanations, and in some kernels they are everywhere: each CTA follows a few.
  bool follows_flushes() const { return flushes_left_ != 0; }
  uint32_t& flushes_left() { return flushes_left_; }
  Sightings& sightings() { return sightings_; }

 private:
  friend class Step;

  const Op* step_fully(Warp& warp, const Op* op, bool suspect);
  void notify(Warp& warp, const InstructionEvent& event);

  std::array<Cell, 2 * Op::kSlots> scratch_{};
  std::vector<Lanes<uint64_t>> sources_;
  std::vector<Lanes<uint64_t>> results_;
  std::vector<WarpPoison> result_poisons_;
  std::unordered_map<const Op*, Poison> stored_;  // see Step::representative
  uint32_t flushes_left_ = 0;
  Provenance provenance_;
  Sightings sightings_;
};

}  // namespace ptxemu
