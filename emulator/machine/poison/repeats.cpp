#include "emulator/machine/poison/repeats.h"

#include <algorithm>

namespace ptxemu {

void Repeats::add(const Repeats& more) {
  for (const auto& [op, count] : more.lanes) lanes[op] += count;
  spoiled_births.insert(more.spoiled_births.begin(), more.spoiled_births.end());
  steers |= more.steers;
}

OpSet Repeats::ops_with(uint64_t least_lanes) const {
  OpSet ops;
  for (const auto& [op, count] : lanes) {
    if (count >= least_lanes && !(steers && op->info->memory)) ops.insert(op);
  }
  if (std::ranges::any_of(ops, [](const Op* op) { return op->info->memory.has_value(); }))
    ops.insert(spoiled_births.begin(), spoiled_births.end());
  return ops;
}

}  // namespace ptxemu
