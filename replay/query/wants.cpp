#include "replay/query/wants.h"

#include "support/bits.h"

namespace ptxemu::trace {

MemoryWant MemoryWant::part(uint64_t offset, uint64_t bytes) const {
  MemoryWant piece = *this;
  piece.location.address += offset;
  piece.size = bytes;
  if (bits) piece.bits = *bits >> offset * 8 & low_bits(bytes * 8);
  return piece;
}

// ---- Registers ----

// A lane has one frame at each depth, so that and the function tell its registers apart.
uint64_t RegisterWants::key_of(const StepHead& step, const Operand& operand) {
  return operand.number ^ uint64_t { step.op->function } << 28 ^ uint64_t { step.call_depth } << 48;
}

bool RegisterWants::any_in(const Range& ctas) const {
  const auto warp = warps_.lower_bound({ctas.first, 0});
  return warp != warps_.end() && ctas.has(warp->first.first);
}

bool RegisterWants::has_result_of(const StepHead& step) {
  const auto warp = warps_.find({step.cta, step.warp});
  return warp != warps_.end() && std::ranges::any_of(step.op->results, [&](const Operand& result) {
           return warp->second.contains(key_of(step, result));
         });
}

void RegisterWants::add(const StepHead& step, const RegisterWant& want) {
  List& list = warps_[{step.cta, step.warp}][key_of(step, *want.operand)];
  if (std::ranges::any_of(list, [&](const RegisterWant& other) {
        return other.lane == want.lane && other.node == want.node && other.offset == want.offset &&
               other.size == want.size;
      })) {
    return;
  }
  list.push_back(want);
  ++size_;
}

RegisterWants::List RegisterWants::take(const StepHead& step, const Operand& result) {
  const auto warp = warps_.find({step.cta, step.warp});
  if (warp == warps_.end()) return {};
  const auto found = warp->second.find(key_of(step, result));
  if (found == warp->second.end()) return {};

  List taken;
  List rest;
  for (const RegisterWant& want : found->second)
    (step.executed.has(want.lane) ? taken : rest).push_back(want);
  size_ -= taken.size();
  found->second = std::move(rest);
  if (found->second.empty()) warp->second.erase(found);
  if (warp->second.empty()) warps_.erase(warp);
  return taken;
}

RegisterWants::List RegisterWants::take_all() {
  List taken;
  for (const auto& [id, warp] : warps_) {
    for (const auto& [key, list] : warp) taken.insert(taken.end(), list.begin(), list.end());
  }
  *this = {};
  return taken;
}

// ---- Memory ----

MemoryWants::Map::const_iterator MemoryWants::first_near(const Location& start) const {
  constexpr uint64_t kReach = sizeof(uint64_t) - 1;
  return wants_.lower_bound({start.space, start.owner, start.address - std::min(start.address, kReach)});
}

bool MemoryWants::any_in(ptx::Space space, const Range& owners) const {
  const auto first = wants_.lower_bound({space, owners.first});
  return first != wants_.end() && first->first.space == space && owners.has(first->first.owner);
}

bool MemoryWants::any_in(const Location& start, uint64_t bytes) const {
  for (auto at = first_near(start); at != wants_.end() && at->first < start + bytes; ++at) {
    if (start < at->first + at->second.size) return true;
  }
  return false;
}

void MemoryWants::add(const MemoryWant& want) {
  const auto [first, end] = wants_.equal_range(want.location);
  if (std::none_of(first, end, [&](const auto& other) {
        return other.second.node == want.node && other.second.size == want.size &&
               other.second.bits == want.bits;
      })) {
    wants_.emplace_hint(end, want.location, want);
  }
}

MemoryWants::List MemoryWants::take_all(ptx::Space space) {
  List taken;
  for (auto at = wants_.lower_bound({space}); at != wants_.end() && at->first.space == space;
       at = wants_.erase(at)) {
    taken.push_back(at->second);
  }
  return taken;
}

}  // namespace ptxemu::trace
