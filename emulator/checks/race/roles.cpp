#include "emulator/checks/race/roles.h"

#include <algorithm>

namespace ptxemu::race {
namespace {

void mark(std::span<const Value> values, std::vector<bool>& marked) {
  for (const Value& value : values) {
    if (value.is_register()) marked[value.reg] = true;
  }
}

bool any_result_in(const OpInfo& op, const std::vector<bool>& marked) {
  return std::ranges::any_of(op.results, [&](const Value& result) { return marked[result.reg]; });
}

bool passes_value(const OpInfo& op) { return op.is(Opcode::St) && op.memory->space == ptx::Space::Param; }

Scope scope_of(const OpForm& op) { return static_cast<Scope>(std::min(op.scope, MemoryScope::Gpu)); }

// With -G, atomicCAS is a function that calls a function.
bool wraps_swap(const Routine* routine, unsigned depth = 2) {
  return routine != nullptr && std::ranges::any_of(routine->infos, [&](const OpInfo& op) {
           return op.combine == Combine::Cas || (depth != 0 && wraps_swap(op.callee, depth - 1));
         });
}

}  // namespace

Role role_of_fence(const OpForm& fence) {
  if (fence.has(Flag::MbarrierInit) || (fence.has(Flag::Proxy) && fence.scope != MemoryScope::Cluster))
    return {};
  return {.scope = scope_of(fence),
          .acquires = fence.order != MemoryOrder::Release,
          .releases = fence.order != MemoryOrder::Acquire};
}

Roles::Roles(const Routine& routine)
    : routine_(routine), data_(routine.registers.size()), ends_loop_(data_), expected_(data_) {
  for (const OpInfo& op : routine.infos) {
    if (op.accesses_memory()) mark(op.sources, data_);
    // What is returned or passed may end another function's loop.
    if (passes_value(op)) mark(op.sources, ends_loop_);
    if (op.is(Opcode::Bra) && op.guard && decides_loop(op)) ends_loop_[op.guard->reg] = true;
  }
  spread_backwards(data_, false);
  spread_backwards(ends_loop_, true);
  find_swaps();
}

// Marks the registers that the marked ones are computed from.
void Roles::spread_backwards(Registers& marked, bool through_comparisons) const {
  std::vector<uint32_t> pending;
  for (uint32_t index = 0; index < marked.size(); ++index) {
    if (marked[index]) pending.push_back(index);
  }
  while (!pending.empty()) {
    const Value& result = routine_.registers[pending.back()];
    pending.pop_back();
    for (const uint32_t index : routine_.def_use.writers(result)) {
      const OpInfo& writer = routine_.infos[index];
      if (writer.accesses_memory() || (!through_comparisons && writer.comparison != ptx::Comparison::None))
        continue;
      for (const Value& source : writer.sources) {
        if (source.is_register() && !marked[source.reg]) pending.push_back(source.reg);
      }
      mark(writer.sources, marked);
    }
  }
}

// Whether one of its ways leaves the loop, or goes straight round it.
bool Roles::decides_loop(const OpInfo& branch) const {
  const FlowGraph& flow = routine_.flow;
  const std::optional<FlowGraph::Loop>& loop = flow.block_at(branch.index()).loop;
  return loop && std::ranges::any_of(flow.successors_of(branch.index()), [&](uint32_t next) {
           const auto jumps = [&](const OpInfo& op) {
             return op.is(Opcode::Bra) && !op.guard && (op.glue || &op == &branch + 1);
           };
           // At most the branch's other half, and then the loop's latch.
           for (int i = 0; i < 2 && jumps(routine_.infos[next]); ++i)
             next += routine_.infos[next].targets.front();
           return flow.block_of[next] <= loop->first || flow.block_of[next] > loop->last;
         });
}

void Roles::find_swaps() {
  using enum Combine;
  std::vector<const OpInfo*> passed;  // since the last call
  for (const OpInfo& op : routine_.infos) {
    if (passes_value(op)) passed.push_back(&op);
    if (op.is(Opcode::Call)) {
      if (passed.size() >= 2 && wraps_swap(op.callee)) mark(passed[1]->sources, expected_);
      passed.clear();
    }
    if (!op.is(Opcode::Atom, Opcode::Red)) continue;
    if (op.combine == Cas) {
      mark(std::span(op.sources).subspan(1, op.sources.size() / 2), expected_);
      swapped_.insert(address_of(op));
    } else if (op.combine != Add && op.combine != Inc && op.combine != Dec && op.combine != Xor) {
      bounded_.insert(address_of(op));
    }
  }
  spread_backwards(expected_, false);
}

Roles::Address Roles::address_of(const OpInfo& op) {
  const Value& base = op.sources.front();
  return {base.reg, base.slot.bank(), base.slot.cell(), op.memory->offset};
}

// A plain load that only prepares an atomic, or spares one: a stale value costs nothing but another try.
bool Roles::is_guess(const OpInfo& load) const {
  return any_result_in(load, expected_) || swapped_.contains(address_of(load)) ||
         (!any_result_in(load, data_) && bounded_.contains(address_of(load)));
}

// PTX ISA, "Memory Consistency Model": "Operation types" and "volatile Operation".
Role Roles::of(const OpInfo& op) const {
  using enum Combine;
  Role role{.scope = scope_of(op),
            .strong = op.is_strong() || (op.is(Opcode::Ld) && is_guess(op)),
            .is_volatile = op.order == MemoryOrder::Volatile,
            .acquires = op.acquires(),
            .releases = op.releases(),
            .swaps = op.combine == Cas};
  role.is_test =
      role.strong && !op.is_strong() && !any_result_in(op, expected_) && !swapped_.contains(address_of(op));
  if (!op.is_strong()) return role;
  role.observes = op.is(Opcode::Ld, Opcode::Atom) && (role.acquires || routine_.def_use.result_is_used(op));
  role.waits = role.observes && (role.acquires || any_result_in(op, ends_loop_));
  role.polls = role.waits || (role.observes && !role.is_volatile);
  role.locks = role.swaps && role.waits && op.memory->bytes <= sizeof(uint64_t);
  role.is_flag = op.is(Opcode::Ld, Opcode::Atom) && !any_result_in(op, data_);
  role.counts = role.observes && (op.combine == Add || op.combine == Inc || op.combine == Dec);
  return role;
}

}  // namespace ptxemu::race
