#include "replay/query/live_set.h"

#include "support/bits.h"

namespace ptxemu::trace {

MemoryUse MemoryUse::part(uint64_t offset, uint64_t bytes) const {
  MemoryUse piece = *this;
  piece.location.address += offset;
  piece.size = bytes;
  if (bits) piece.bits = *bits >> offset * 8 & low_bits(bytes * 8);
  return piece;
}

// ---- Registers ----

// A lane has one frame at each depth, so that and the function tell its registers apart.
uint64_t LiveRegisters::key_of(const StepHead& step, const Operand& operand) {
  return operand.number ^ uint64_t { step.op->function } << 28 ^ uint64_t { step.call_depth } << 48;
}

bool LiveRegisters::any_in(const Range& ctas) const {
  const auto warp = warps_.lower_bound({ctas.first, 0});
  return warp != warps_.end() && ctas.has(warp->first.first);
}

bool LiveRegisters::has_result_of(const StepHead& step) {
  const auto warp = warps_.find({step.cta, step.warp});
  return warp != warps_.end() && std::ranges::any_of(step.op->results, [&](const Operand& result) {
           return warp->second.contains(key_of(step, result));
         });
}

void LiveRegisters::add(const StepHead& step, const RegisterUse& use) {
  List& list = warps_[{step.cta, step.warp}][key_of(step, *use.operand)];
  if (std::ranges::any_of(list, [&](const RegisterUse& other) {
        return other.lane == use.lane && other.node == use.node && other.offset == use.offset &&
               other.size == use.size;
      })) {
    return;
  }
  list.push_back(use);
  ++size_;
}

LiveRegisters::List LiveRegisters::take(const StepHead& step, const Operand& result) {
  const auto warp = warps_.find({step.cta, step.warp});
  if (warp == warps_.end()) return {};
  const auto found = warp->second.find(key_of(step, result));
  if (found == warp->second.end()) return {};

  List taken;
  List rest;
  for (const RegisterUse& use : found->second) (step.executed.has(use.lane) ? taken : rest).push_back(use);
  size_ -= taken.size();
  found->second = std::move(rest);
  if (found->second.empty()) warp->second.erase(found);
  if (warp->second.empty()) warps_.erase(warp);
  return taken;
}

LiveRegisters::List LiveRegisters::take_all() {
  List taken;
  for (const auto& [id, warp] : warps_) {
    for (const auto& [key, list] : warp) taken.insert(taken.end(), list.begin(), list.end());
  }
  *this = {};
  return taken;
}

// ---- Memory ----

LiveMemory::Map::const_iterator LiveMemory::first_near(const Location& start) const {
  constexpr uint64_t kReach = sizeof(uint64_t) - 1;
  return uses_.lower_bound({start.space, start.owner, start.address - std::min(start.address, kReach)});
}

bool LiveMemory::any_in(ptx::Space space, const Range& owners) const {
  const auto first = uses_.lower_bound({space, owners.first});
  return first != uses_.end() && first->first.space == space && owners.has(first->first.owner);
}

bool LiveMemory::any_in(const Location& start, uint64_t bytes) const {
  for (auto at = first_near(start); at != uses_.end() && at->first < start + bytes; ++at) {
    if (start < at->first + at->second.size) return true;
  }
  return false;
}

void LiveMemory::add(const MemoryUse& use) {
  const auto [first, end] = uses_.equal_range(use.location);
  if (std::none_of(first, end, [&](const auto& other) {
        return other.second.node == use.node && other.second.size == use.size &&
               other.second.bits == use.bits;
      })) {
    uses_.emplace_hint(end, use.location, use);
  }
}

LiveMemory::List LiveMemory::take_all(ptx::Space space) {
  List taken;
  for (auto at = uses_.lower_bound({space}); at != uses_.end() && at->first.space == space;
       at = uses_.erase(at)) {
    taken.push_back(at->second);
  }
  return taken;
}

}  // namespace ptxemu::trace
