// One instruction of one warp, with all that the rules for its shadows have to work with.
#pragma once

#include <span>

#include "replay/accuracy/code_facts.h"
#include "replay/accuracy/shadow_memory.h"

namespace ptxemu::accuracy {

struct FrameShadow {
  CodeFacts* code = nullptr;
  std::vector<RegisterShadow> cells;
};

struct WarpShadow {
  std::map<std::pair<uint32_t, const Routine*>, FrameShadow> frames;  // by depth
  std::vector<std::pair<const Op*, CodeFacts*>> calls;                // likewise
  std::unordered_map<uint64_t, RegisterShadow> local;                 // by address, in eights of bytes
  std::map<Plane, LaneMask> misled;
};

// A float source. Its shadow is null or agrees with it.
struct Operand {
  const Precision* precision = nullptr;
  Row value;
  ShadowRef shadow;

  const Row& error() const { return shadow ? shadow->row(kError) : kZeros; }
};

class Step {
 public:
  const RegisterShadow& shadow_of(const Value& value) const {
    return value.slot.bank() == Bank::Frame ? frame.cells[value.slot.cell()] : kNone;
  }
  const RegisterShadow& source(size_t index) const { return shadow_of(info.sources[index]); }
  void give(size_t result, const RegisterShadow& shadow) const {
    const Slot slot = info.results[result].slot;
    if (slot.bank() == Bank::Frame) frame.cells[slot.cell()].assign(shadow, lanes, event.op.preserve - lanes);
  }
  void give_nothing() const {
    for (size_t i = 0; i < info.results.size(); ++i) {
      if (!shadow_of(info.results[i]).empty()) give(i, kNone);
    }
  }
  bool has_shadows() const {
    for (size_t i = 0; i < info.sources.size(); ++i) {
      if (!source(i).empty()) return true;
    }
    return false;
  }

  void read(size_t index, const Precision& precision, unsigned top, Operand& operand) const;
  // A shadow, made to fit floats whose bits integer instructions may have changed since.
  ShadowRef reconciled(const ShadowRef& shadow, const Precision& precision, const Row& values) const;

  Plane plane(Cause cause) const;  // of this line
  Site site() const;
  bool is_library() const { return frame.code->is_library(info); }
  void show(Example& example, double badness, unsigned lane, std::span<const Operand> operands,
            const FloatShadow* result) const;
  void mislead(Plane comparison, LaneMask some) const;
  void lose_track() const { ledger.unfollowed.try_emplace(&event.op, site()); }

  const InstructionEvent& event;
  const OpInfo& info;
  const LaneMask lanes;
  FrameShadow& frame;
  WarpShadow& warp;
  ShadowMemory& shared;
  ShadowMemory& global;
  Ledger& ledger;
  const std::shared_ptr<const Launch>& launch;

 private:
  static inline const RegisterShadow kNone;
};

// The lanes in which a shadow is of other values than these.
LaneMask disagreeing(const FloatShadow& shadow, const Row& values);

// The rules, a file each. All give every result its shadow.
bool follow_arithmetic(const Step& step);  // false if it is no float arithmetic that is known
void follow_decision(const Step& step);    // comparisons, what is made of them, and rounding to an integer
void follow_bits(const Step& step);        // moves, shuffles and integer instructions
void follow_matrix(const Step& step);
void follow_access(const Step& step);
void follow_passings(const Step& step);  // of a call or a return

}  // namespace ptxemu::accuracy
