// One careful execution of one op: what the rules for poison have to work with.
#pragma once

#include <memory>
#include <span>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu {

class Step {
 public:
  Step(Stepper& stepper, Warp& stepped, const Op& stepped_op);  // keeps the sources

  void keep_results();

  // The poison in the bytes that the op reads of a source.
  Poison source_poison(size_t source, unsigned lane) const { return poison_of(info.sources[source], lane); }
  Poison poison_of(const Value& value, unsigned lane) const;
  LaneMask poisoned(size_t source) const { return frame.poison.lanes(info.sources[source].slot) & lanes; }
  LaneMask poisoned() const;  // in any source
  // Results are clean unless they are given poison. It takes effect at `commit_poison`.
  WarpPoison& given(size_t result) const { return stepper_.result_poisons_[result]; }
  void give(size_t result, unsigned lane, const Poison& poison) const {
    given(result).set(LaneMask::only(lane), poison);
  }
  void give_also(size_t result, unsigned lane, const Poison& poison) const;  // for more of its bytes
  void commit_poison();

  // Poison that is born in this step.
  Poison bear(Taint taint, uint8_t bytes, unsigned lane, const Object& object = {});
  // Names an operand for births in this step to show, in place of the sources.
  void add_witness(const Value& value, const Lanes<uint64_t>& bits,
                   std::shared_ptr<const LanePoisons> poisons = {});
  void forget_witnesses();
  bool take_flush();  // whether this step is one of the few whose flushes are followed
  // Unwritten bytes get their birth from the first instruction that does more than move them.
  Poison dated(Poison poison, unsigned lane, const Object& object = {});
  // What becomes of unwritten data, or worse, once it is computed with. Nothing for lesser poison.
  Poison spoiled(Poison poison, uint8_t bytes, unsigned lane);
  // One poison stands for all that a CTA stores from the same instruction, so that memory keeps few births.
  Poison representative(const Poison& poison);
  // Reports the lanes in which a value is unwritten or computed from such, and returns them. It reports an
  // address that is undefined too.
  LaneMask report_garbage(PoisonUse::Kind kind, const Value& value, LaneMask among);

  Warp& warp;
  const Op& op;
  const OpInfo& info;
  Frame& frame;
  const PoisonPolicy& policy;
  const LaneMask active;
  const LaneMask lanes;  // whose guard is true
  std::span<Lanes<uint64_t>> sources;
  std::span<Lanes<uint64_t>> results;
  LaneMask flushable;  // see flushable_lanes

 private:
  Stepper& stepper_;
  std::vector<Witness> extra_witnesses_;
  std::shared_ptr<const Birth> birth_;  // shared by the lanes
  Taint birth_taint_ = Taint::None;
  bool has_flush_ = false;
};

// Copies values, cut to the widths of their types, to the start of a pool that grows as needed.
std::span<Lanes<uint64_t>> keep_values(const Warp& warp, const std::vector<Value>& values,
                                       std::vector<Lanes<uint64_t>>& pool);

// The rules. The first is for ops that stay in registers, after the handler has run.
void move_poison(Step& step);
// This one makes a memory op's accesses itself, lane by lane. It returns the next op.
const Op* access_carefully(Step& step);

}  // namespace ptxemu
