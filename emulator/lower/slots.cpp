// A segment is a run of ops in which no lanes can be parked. A register that lives inside one segment
// matters to the active lanes alone. Such registers get slots of their own, which ops may overwrite whole.
#include "emulator/lower/slots.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <queue>
#include <utility>

namespace ptxemu {
namespace {

struct Segment {
  uint32_t first = 0;
  uint32_t last = 0;
  std::vector<uint32_t> predecessors;
};

struct Lifetime {
  uint32_t first = UINT32_MAX;  // ops
  uint32_t last = 0;
  std::vector<uint32_t> needed_in;   // the segments that read it before they write it
  std::vector<uint32_t> written_in;  // for certain
  bool crosses_segments = false;

  void cover(uint32_t op) {
    first = std::min(first, op);
    last = std::max(last, op);
  }
};

std::vector<Segment> find_segments(const std::vector<DraftOp>& ops) {
  std::vector<bool> starts(ops.size() + 1);
  starts[0] = true;
  for (size_t i = 0; i < ops.size(); ++i) {
    for (const uint32_t target : ops[i].targets) starts[target] = true;
    if (ops[i].parks) starts[i] = true;
    if (ops[i].parks || !ops[i].targets.empty() || !ops[i].falls_through) starts[i + 1] = true;
  }
  std::vector<Segment> segments;
  std::vector<uint32_t> segment_of;
  for (uint32_t i = 0; i < ops.size(); ++i) {
    if (starts[i]) segments.push_back({i});
    segments.back().last = i;
    segment_of.push_back(segments.size() - 1);
  }
  for (uint32_t s = 0; s < segments.size(); ++s) {
    const DraftOp& last = ops[segments[s].last];
    for (const uint32_t target : last.targets) segments[segment_of[target]].predecessors.push_back(s);
    if (last.falls_through && s + 1 < segments.size()) segments[s + 1].predecessors.push_back(s);
  }
  return segments;
}

std::vector<Lifetime> find_uses(const Draft& draft, const std::vector<Segment>& segments) {
  std::vector<Lifetime> lifetimes(draft.registers.size());
  const auto ends_with = [](const std::vector<uint32_t>& list, uint32_t segment) {
    return !list.empty() && list.back() == segment;
  };
  for (uint32_t s = 0; s < segments.size(); ++s) {
    for (uint32_t i = segments[s].first; i <= segments[s].last; ++i) {
      const OpInfo& info = draft.ops[i].info;
      for_each_read(info, [&](const Value& value) {
        if (!value.is_register()) return;
        Lifetime& lifetime = lifetimes[value.reg];
        lifetime.cover(i);
        if (ends_with(lifetime.written_in, s) || ends_with(lifetime.needed_in, s)) return;
        lifetime.needed_in.push_back(s);
        lifetime.crosses_segments = true;
      });
      for (const Value& result : info.results) {
        Lifetime& lifetime = lifetimes[result.reg];
        lifetime.cover(i);
        const bool certain = !info.guard || draft.registers[result.reg].temporary;
        if (certain && !ends_with(lifetime.written_in, s)) lifetime.written_in.push_back(s);
      }
    }
  }
  return lifetimes;
}

// Walks back from each read to the writes that may reach it, or to the routine's entry.
class LivenessWalk {
 public:
  explicit LivenessWalk(const std::vector<Segment>& segments)
      : segments_(segments), live_in_(segments.size(), Value::kNoRegister), writes_(live_in_) {}

  // Returns whether the register is live at the entry.
  bool extend(uint32_t reg, Lifetime& lifetime) {
    for (const uint32_t segment : lifetime.written_in) writes_[segment] = reg;
    std::vector<uint32_t> pending = std::move(lifetime.needed_in);
    while (!pending.empty()) {
      const uint32_t segment = pending.back();
      pending.pop_back();
      if (std::exchange(live_in_[segment], reg) == reg) continue;
      lifetime.cover(segments_[segment].first);
      for (const uint32_t predecessor : segments_[segment].predecessors) {
        lifetime.cover(segments_[predecessor].last);
        if (writes_[predecessor] != reg) pending.push_back(predecessor);
      }
    }
    return live_in_[0] == reg;
  }

 private:
  const std::vector<Segment>& segments_;
  std::vector<uint32_t> live_in_;  // the register that each segment was last marked for
  std::vector<uint32_t> writes_;
};

// Linear scan. A cell always holds values of one width, and an op's results never share with its sources.
std::vector<Slot> scan(const Draft& draft, const std::vector<Lifetime>& lifetimes, uint32_t& cells) {
  std::vector<uint32_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](uint32_t reg) { return lifetimes[reg].first; });

  std::array<std::array<std::vector<Slot>, 3>, 2> pools;
  const auto pool_of = [&](uint32_t reg) -> std::vector<Slot>& {
    return pools[lifetimes[reg].crosses_segments ? 1 : 0][static_cast<size_t>(draft.registers[reg].width)];
  };
  using Lease = std::pair<uint32_t, uint32_t>;  // its last op, and the register
  std::priority_queue<Lease, std::vector<Lease>, std::greater<>> leases;
  std::vector<Slot> slots(lifetimes.size());
  for (const uint32_t reg : order) {
    if (lifetimes[reg].first == UINT32_MAX) break;
    for (; !leases.empty() && leases.top().first < lifetimes[reg].first; leases.pop()) {
      pool_of(leases.top().second).push_back(slots[leases.top().second]);
    }
    std::vector<Slot>& pool = pool_of(reg);
    if (pool.empty())
      pool.emplace_back(Bank::Frame, std::exchange(cells, cells + cells_of(draft.registers[reg].width)));
    slots[reg] = pool.back();
    pool.pop_back();
    leases.emplace(lifetimes[reg].last, reg);
  }
  return slots;
}

}  // namespace

SlotAssignment assign_slots(Draft& draft) {
  const std::vector<Segment> segments = find_segments(draft.ops);
  std::vector<Lifetime> lifetimes = find_uses(draft, segments);
  SlotAssignment assignment;
  LivenessWalk walk(segments);
  for (uint32_t reg = 0; reg < lifetimes.size(); ++reg) {
    if (!walk.extend(reg, lifetimes[reg])) continue;
    assignment.read_before_written.push_back(
        {{}, draft.registers[reg].width, draft.registers[reg].type, reg});
  }

  const std::vector<Slot> slots = scan(draft, lifetimes, assignment.cells);
  const auto place = [&](Value& value) {
    if (value.is_register()) value.slot = slots[value.reg];
  };
  std::ranges::for_each(assignment.read_before_written, place);
  for (DraftOp& op : draft.ops) {
    for_each_read(op.info, place);
    std::ranges::for_each(op.info.results, place);
    op.keeps_inactive_lanes = op.info.guard || std::ranges::any_of(op.info.results, [&](const Value& result) {
                                return lifetimes[result.reg].crosses_segments;
                              });
  }
  return assignment;
}

}  // namespace ptxemu
