#include "emulator/machine/poison/repeats.h"

#include <algorithm>

namespace ptxemu {

void Repeats::add(const Repeats& more) {
  for (const auto& [op, count] : more.lanes) lanes[op] += count;
  spoiled_births.insert(more.spoiled_births.begin(), more.spoiled_births.end());
  steers |= more.steers;
  for (const auto& [start, buffer] : more.buffers)
    buffer.stored ? note_target(buffer.region, buffer.stored) : note_source(buffer.region);
}

void Repeats::note_target(const Region& region, const Poison& garbage) {
  Poison& stored = buffers.try_emplace(region.object.start, region).first->second.stored;
  if (!stored) stored = garbage;
}

void Repeats::spoil_targets() const {
  for (const auto& [start, buffer] : buffers) {
    if (!buffer.stored) continue;
    buffer.region.storage->shadow()->assign(buffer.region.storage_offset, buffer.region.object.bytes,
                                            buffer.stored);
  }
}

OpSet Repeats::ops_with(uint64_t least_lanes) const {
  const auto is_target = [](const auto& entry) { return static_cast<bool>(entry.second.stored); };
  const auto has_sound_bytes = [](const auto& entry) {
    const Region& region = entry.second.region;
    const uint64_t end = region.storage_offset + region.object.bytes;
    const Poison& stored = entry.second.stored;
    return (stored && !stored.birth->object.allocation) ||
           region.storage->shadow()->find(region.storage_offset, end, true) != end;
  };
  const bool follows_loads =
      steers || (std::ranges::any_of(buffers, is_target) && std::ranges::any_of(buffers, has_sound_bytes));
  OpSet ops;
  for (const auto& [op, count] : lanes) {
    if (count >= least_lanes && !(follows_loads && (op->info->memory || op->info->unwatched != nullptr)))
      ops.insert(op);
  }
  if (std::ranges::any_of(ops, [](const Op* op) { return op->info->memory.has_value(); }))
    ops.insert(spoiled_births.begin(), spoiled_births.end());
  return ops;
}

}  // namespace ptxemu
