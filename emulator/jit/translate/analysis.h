#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "emulator/jit/translate/liveness.h"
#include "emulator/jit/translate/translate.h"

namespace ptxemu::jit {

using BlockSet = std::set<uint32_t>;
using Shapes = std::map<uint32_t, Shape>;  // of the registers that are not varying

// What the passes over a routine have learnt. They start from the best case, and only ever give things up.
struct Analysis {
  Analysis(const Program& whole, const Routine& translated, const Target& chosen);

  // In a CTA of one thread nothing varies, and every register stays in its cells.
  bool single() const { return target.block.count() == 1; }
  bool is_heard(const OpInfo& op) const { return target.heard.contains(&op.routine->ops[op.index()]); }
  bool is_muted(const OpInfo& op) const { return target.muted.contains(&op.routine->ops[op.index()]); }

  const Program& program;
  const Routine& routine;
  const Target target;
  const FlowGraph& flow;
  const Liveness liveness;
  std::set<Pattern> patterns;
  std::array<Shape, 3> thread_index;
  bool has_locals = false;   // a generic address may then mean something else in each lane
  std::set<uint32_t> unset;  // the registers that some path reads first
  bool allocates = false;    // the routine has an alloca

  std::vector<std::optional<Shapes>> shapes;  // by block, at its start; empty until a way there is known
  std::vector<BlockSet> parked;               // by block: where other lanes may be waiting while it runs
  std::vector<bool> passes_on;  // by Term::computed_by: a later op's test for NaN serves this one too
  std::set<std::pair<const Op*, const Routine*>> not_inlined;  // calls, and their callees
  bool changed = false;
};

}  // namespace ptxemu::jit
