#include "emulator/machine/hangs/loop_state.h"

#include <algorithm>
#include <boost/dynamic_bitset.hpp>

namespace ptxemu {
namespace {

using Set = boost::dynamic_bitset<>;
using Edges = std::vector<std::vector<uint32_t>>;

bool only_steers_or_computes(const OpInfo& info) {
  using enum Opcode;
  return info.only_computes() || info.is(Bra, Brx, Join, Nanosleep, ReadClock, FrameAddress);
}

bool accesses_parameter(const OpInfo& info) { return info.memory && info.memory->space == ptx::Space::Param; }

// Whether it calls a function that at most sleeps, as __nanosleep is with -G, or passes that an argument.
bool serves_idle_call(const Routine& routine, uint32_t op) {
  if (accesses_parameter(routine.infos[op]) && routine.infos[op].writes_memory()) {
    while (op + 1 < routine.ops.size() && !routine.infos[op].is(Opcode::Call, Opcode::Ret)) ++op;
  }
  const OpInfo& call = routine.infos[op];
  return call.callee != nullptr && call.call.results.empty() &&
         std::ranges::all_of(call.callee->infos, [](const OpInfo& info) {
           return only_steers_or_computes(info) || accesses_parameter(info) || info.is(Opcode::Ret);
         });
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
  enum class Aim : uint8_t { Effects, Steering };

  Slice(const Op* pc, Aim aim)
      : routine_(*pc->info->routine), aim_(aim), start_(pc->info->index()), needed_(routine_.ops.size()) {
    const Routine& routine = routine_;
    Edges predecessors(routine.ops.size());
    for (uint32_t op = 0; op < routine.ops.size(); ++op) {
      successors_.push_back(routine.flow.successors_of(op));
      for (const uint32_t next : successors_[op]) predecessors[next].push_back(op);
    }
    const Set inside = reach(successors_, start_, needed_) & reach(predecessors, start_, needed_);
    live_.resize(routine.ops.size());
    for (uint32_t op = routine.ops.size(); op-- != 0;) {
      needed_[op] = !inside[op] || !(only_steers_or_computes(routine.infos[op]) ||
                                     (aim == Aim::Steering && serves_idle_call(routine, op)));
      if (!inside[op]) continue;
      ops_.push_back(op);
      live_[op].resize(routine.register_cells * kWidths);
    }
    for (bool grew = true; grew;) {
      grew = false;
      for (const uint32_t op : ops_) grew |= update(op);
    }
  }

  bool needs(Opcode opcode) const {
    return std::ranges::any_of(ops_,
                               [&](uint32_t op) { return needed_[op] && routine_.infos[op].is(opcode); });
  }
  std::vector<Value> live_at_start() const {
    std::vector<Value> registers;
    const Set& live = live_[start_];
    for (size_t bit = live.find_first(); bit != Set::npos; bit = live.find_next(bit))
      registers.push_back({Slot(Bank::Frame, bit / kWidths), static_cast<Width>(bit % kWidths)});
    return registers;
  }

 private:
  static constexpr size_t kWidths = 3;  // registers of each may share a cell

  static size_t bit_of(const Value& value) {
    return value.slot.cell() * kWidths + static_cast<size_t>(value.width);
  }
  static void set(Set& registers, const Value& value, bool to) {
    if (value.slot.bank() == Bank::Frame) registers[bit_of(value)] = to;
  }

  // What a function does with its arguments is not looked into.
  static bool steers_by_sources(const OpInfo& info, bool result_is_live) {
    if (!info.targets.empty() || info.is(Opcode::Call) || accesses_parameter(info)) return true;
    return result_is_live && !info.is(Opcode::MbarrierWait);
  }

  // A branch matters if its ways lead to different ops that matter.
  bool decides(uint32_t op) const {
    return successors_[op].size() > 1 && (reach(successors_, op, needed_) & needed_).count() > 1;
  }

  bool update(uint32_t op) {
    const OpInfo& info = routine_.infos[op];
    Set live(routine_.register_cells * kWidths);
    for (const uint32_t next : successors_[op]) {
      if (!live_[next].empty()) live |= live_[next];
    }
    const bool result_is_live = std::ranges::any_of(info.results, [&](const Value& result) {
      return result.slot.bank() == Bank::Frame && live[bit_of(result)];
    });
    const bool is_news = !needed_[op] && (result_is_live || decides(op));
    if (is_news) needed_.set(op);
    if (needed_[op]) {
      for (const Value& result : info.results) {
        if (!info.guard) set(live, result, false);
      }
      if (aim_ == Aim::Effects || steers_by_sources(info, result_is_live)) {
        for (const Value& source : info.sources) set(live, source, true);
      }
      if (info.guard) set(live, *info.guard, true);
    }
    return std::exchange(live_[op], live) != live || is_news;
  }

  const Routine& routine_;
  const Aim aim_;
  const uint32_t start_;
  Edges successors_;
  std::vector<uint32_t> ops_;  // of the loop, the last first
  Set needed_;                 // all that lies outside the loop is
  std::vector<Set> live_;      // the registers that needed ops will read; empty outside the loop
};

}  // namespace

LoopState loop_state_at(const Op* pc) {
  const Slice slice(pc, Slice::Aim::Effects);
  return {.registers = slice.live_at_start(),
          .is_timed = slice.needs(Opcode::ReadClock),
          .calls = slice.needs(Opcode::Call)};
}

std::vector<Value> steering_registers_at(const Op* pc) {
  return Slice(pc, Slice::Aim::Steering).live_at_start();
}

}  // namespace ptxemu
