#include "emulator/machine/loop_state.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>

namespace ptxemu {
namespace {

using Set = boost::dynamic_bitset<>;
using Edges = std::vector<std::vector<uint32_t>>;

bool is(const OpInfo& info, std::string_view opcode) {
  return !info.glue && info.instruction->opcode == opcode;
}

bool reads_clock(const OpInfo& info) {
  return info.glue && info.dataflow == ptx::Dataflow::None && !info.results.empty();
}

bool only_steers_or_computes(const OpInfo& info) {
  using enum ptx::Dataflow;
  if (!info.targets.empty() || info.role == Role::Join || is(info, "nanosleep") || reads_clock(info))
    return true;
  return info.addresses.empty() && (info.dataflow == Copy || info.dataflow == Bytewise ||
                                    info.dataflow == Select || info.dataflow == Compute);
}

// Those that can be reached in one step or more, without going on from any of `ends`.
Set reach(const Edges& edges, uint32_t start, const Set& ends) {
  Set seen(edges.size());
  for (std::vector<uint32_t> pending = edges[start]; !pending.empty();) {
    const uint32_t op = pending.back();
    pending.pop_back();
    if (!seen.test_set(op) && !ends[op]) pending.insert(pending.end(), edges[op].begin(), edges[op].end());
  }
  return seen;
}

// A backward slice of the ops that lie on a cycle through one op.
class Slice {
 public:
  Slice(const Routine& routine, uint32_t start)
      : routine_(routine), successors_(routine.ops.size()), needed_(routine.ops.size()) {
    Edges predecessors(routine.ops.size());
    for (uint32_t op = 0; op < routine.ops.size(); ++op) {
      const OpInfo& info = routine.infos[op];
      for (const int32_t distance : info.targets) successors_[op].push_back(op + distance);
      const bool falls_through = info.guard || (info.targets.empty() && !info.exits && !is(info, "ret"));
      if (falls_through && op + 1 < routine.ops.size()) successors_[op].push_back(op + 1);
      for (const uint32_t next : successors_[op]) predecessors[next].push_back(op);
    }
    const Set inside = reach(successors_, start, needed_) & reach(predecessors, start, needed_);
    live_.resize(routine.ops.size());
    for (uint32_t op = routine.ops.size(); op-- != 0;) {
      needed_[op] = !inside[op] || !only_steers_or_computes(routine.infos[op]);
      if (!inside[op]) continue;
      ops_.push_back(op);
      live_[op].resize(routine.register_cells);
    }
    for (bool grew = true; grew;) {
      grew = false;
      for (const uint32_t op : ops_) grew |= update(op);
    }
  }

  template <class Test>
  bool needs_any(Test test) const {
    return std::ranges::any_of(ops_, [&](uint32_t op) { return needed_[op] && test(routine_.infos[op]); });
  }
  const Set& live_before(uint32_t op) const { return live_[op]; }

 private:
  static void set(Set& cells, const Value& value, bool to) {
    if (value.slot.bank() == Bank::Frame) cells.set(value.slot.cell(), cells_of(value.width), to);
  }

  // A branch matters if its ways lead to different ops that matter.
  bool decides(uint32_t op) const {
    return successors_[op].size() > 1 && (reach(successors_, op, needed_) & needed_).count() > 1;
  }

  bool update(uint32_t op) {
    const OpInfo& info = routine_.infos[op];
    Set live(routine_.register_cells);
    for (const uint32_t next : successors_[op]) {
      if (!live_[next].empty()) live |= live_[next];
    }
    const bool is_news =
        !needed_[op] && (decides(op) || std::ranges::any_of(info.results, [&](const Value& result) {
                           return result.slot.bank() == Bank::Frame && live[result.slot.cell()];
                         }));
    if (is_news) needed_.set(op);
    if (needed_[op]) {
      for (const Value& result : info.results) {
        if (!info.guard) set(live, result, false);
      }
      for (const Value& source : info.sources) set(live, source, true);
      if (info.guard) set(live, *info.guard, true);
    }
    return std::exchange(live_[op], live) != live || is_news;
  }

  const Routine& routine_;
  Edges successors_;
  std::vector<uint32_t> ops_;  // of the loop, the last first
  Set needed_;                 // all that lies outside the loop is
  std::vector<Set> live_;      // the cells that needed ops will read; empty outside the loop
};

}  // namespace

LoopState loop_state_at(const Routine& routine, const Op* pc) {
  const auto start = static_cast<uint32_t>(pc - routine.ops.data());
  const Slice slice(routine, start);
  LoopState state{.is_timed = slice.needs_any(reads_clock),
                  .calls = slice.needs_any([](const OpInfo& info) { return is(info, "call"); })};
  const Set& live = slice.live_before(start);
  for (size_t cell = live.find_first(); cell != Set::npos; cell = live.find_next(cell))
    state.cells.push_back(cell);
  return state;
}

}  // namespace ptxemu
