#include "emulator/checks/race/roles.h"

#include <algorithm>

namespace ptxemu::race {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Dataflow;

template <class Visit>
void for_each_register(const ptx::Operand& operand, bool written, Visit visit) {
  if (operand.kind == Kind::Register && operand.access != (written ? ptx::Access::Read : ptx::Access::Write))
    visit(operand.index);
  for (const ptx::Operand& element : operand.elements) for_each_register(element, written, visit);
}

template <class Visit>
void for_each_register(const ptx::Instruction& instruction, bool written, Visit visit) {
  for (const ptx::Operand& operand : instruction.operands) for_each_register(operand, written, visit);
}

bool any_result_in(const ptx::Instruction& instruction, const std::vector<bool>& marked) {
  bool any = false;
  for_each_register(instruction, true, [&](uint32_t index) { any = any || marked[index]; });
  return any;
}

bool touches_memory(const ptx::Instruction& instruction) {
  return instruction.dataflow == Dataflow::Load || instruction.dataflow == Dataflow::Store ||
         instruction.dataflow == Dataflow::Atomic;
}

bool passes_value(const ptx::Instruction& instruction) {
  return instruction.opcode == "st" && instruction.space == ptx::Space::Param;
}

Scope scope_of(const ptx::Instruction& instruction) {
  if (instruction.has("cta")) return kCtaScope;
  return instruction.has("cluster") ? kClusterScope : kGpuScope;
}

const ptx::Function* callee_of(const ptx::Module& module, const ptx::Instruction& instruction) {
  if (instruction.opcode != "call") return nullptr;
  const auto callee = std::ranges::find(instruction.operands, Kind::Function, &ptx::Operand::kind);
  return callee != instruction.operands.end() ? &module.functions[callee->index] : nullptr;
}

// With -G, atomicCAS is a function that calls a function.
bool wraps_swap(const ptx::Module& module, const ptx::Function* function, unsigned depth = 2) {
  return function != nullptr && std::ranges::any_of(function->body, [&](const ptx::Instruction& each) {
           return each.has("cas") || (depth != 0 && wraps_swap(module, callee_of(module, each), depth - 1));
         });
}

}  // namespace

Role role_of_fence(const ptx::Instruction& instruction) {
  if (instruction.has("proxy") && !instruction.has("cluster")) return {};
  return {.scope = scope_of(instruction),
          .acquires = !instruction.has("release"),
          .releases = !instruction.has("acquire")};
}

Roles::Roles(const ptx::Module& module, const ptx::Function& function)
    : function_(function), writers_(function.registers.size()), read_(function.registers.size()) {
  data_ = ends_loop_ = expected_ = read_;
  for (const ptx::Instruction& instruction : function.body) {
    for_each_register(instruction, true, [&](uint32_t index) { writers_[index].push_back(&instruction); });
    for_each_register(instruction, false, [&](uint32_t index) {
      read_[index] = true;
      if (touches_memory(instruction)) data_[index] = true;
    });
  }
  spread_backwards(data_, false);
  find_loop_conditions();
  find_swaps(module);
}

// Marks the registers that the marked ones are computed from.
void Roles::spread_backwards(Registers& marked, bool through_comparisons) const {
  std::vector<uint32_t> pending;
  for (uint32_t index = 0; index < marked.size(); ++index) {
    if (marked[index]) pending.push_back(index);
  }
  while (!pending.empty()) {
    const uint32_t result = pending.back();
    pending.pop_back();
    for (const ptx::Instruction* writer : writers_[result]) {
      if (touches_memory(*writer) || (!through_comparisons && writer->comparison != ptx::Comparison::None))
        continue;
      for_each_register(*writer, false, [&](uint32_t index) {
        if (!marked[index]) pending.push_back(index);
        marked[index] = true;
      });
    }
  }
}

void Roles::find_loop_conditions() {
  struct Branch {
    uint32_t from, to;
  };
  std::vector<Branch> branches;
  std::vector<Branch> loops;
  for (uint32_t index = 0; index < function_.body.size(); ++index) {
    const ptx::Instruction& instruction = function_.body[index];
    // What is returned or passed may end another function's loop.
    if (passes_value(instruction))
      for_each_register(instruction, false, [&](uint32_t each) { ends_loop_[each] = true; });
    if (instruction.opcode != "bra" || instruction.form == nullptr) continue;
    const Branch branch{index, function_.labels[instruction.operands.front().index].instruction};
    if (branch.to <= branch.from) loops.push_back(branch);
    if (instruction.guard && instruction.guard->kind == Kind::Register) branches.push_back(branch);
  }
  for (const Branch& branch : branches) {
    const auto decides = [&](const Branch& loop) {
      const bool inside = loop.to <= branch.from && branch.from <= loop.from;
      return inside && (branch.to <= loop.to || branch.to > loop.from || branch.from + 1 == loop.from);
    };
    if (std::ranges::any_of(loops, decides)) ends_loop_[function_.body[branch.from].guard->index] = true;
  }
  spread_backwards(ends_loop_, true);
}

void Roles::find_swaps(const ptx::Module& module) {
  const auto expect = [&](uint32_t index) { expected_[index] = true; };
  std::vector<const ptx::Instruction*> passed;  // since the last call
  for (const ptx::Instruction& instruction : function_.body) {
    if (instruction.form == nullptr) continue;
    if (passes_value(instruction)) passed.push_back(&instruction);
    if (instruction.opcode == "call") {
      if (passed.size() >= 2 && wraps_swap(module, callee_of(module, instruction)))
        for_each_register(*passed[1], false, expect);
      passed.clear();
    }
    if (instruction.opcode != "atom" && instruction.opcode != "red") continue;
    if (instruction.has("cas")) {
      for_each_register(instruction.operands[2], false, expect);
      swapped_.insert(address_of(instruction));
    } else if (!instruction.has("add") && !instruction.has("inc") && !instruction.has("dec") &&
               !instruction.has("xor")) {
      bounded_.insert(address_of(instruction));
    }
  }
  spread_backwards(expected_, false);
}

Roles::Address Roles::address_of(const ptx::Instruction& instruction) {
  const auto address = std::ranges::find(instruction.operands, Kind::Address, &ptx::Operand::kind);
  if (address == instruction.operands.end()) return {};
  const ptx::Operand& base = address->elements.front();
  return {base.kind, base.index, base.value + address->value};
}

// A plain load that only prepares an atomic, or spares one: a stale value costs nothing but another try.
bool Roles::is_guess(const ptx::Instruction& load) const {
  return any_result_in(load, expected_) || swapped_.contains(address_of(load)) ||
         (!any_result_in(load, data_) && bounded_.contains(address_of(load)));
}

// PTX ISA, "Memory Consistency Model": "Operation types" and "volatile Operation".
Role Roles::of(const ptx::Instruction& instruction) const {
  const bool atomic = instruction.dataflow == Dataflow::Atomic;
  const bool loads = instruction.opcode == "ld";
  Role role{.scope = scope_of(instruction),
            .is_volatile = instruction.has("volatile"),
            .acquires = instruction.has("acquire") || instruction.has("acq_rel"),
            .releases = instruction.has("release") || instruction.has("acq_rel"),
            .swaps = instruction.has("cas")};
  role.strong = atomic || role.is_volatile || role.acquires || role.releases || instruction.has("relaxed") ||
                instruction.has("cv");
  if (!role.strong) {
    role.strong = loads && is_guess(instruction);
    return role;
  }
  role.observes =
      (loads || instruction.opcode == "atom") && (role.acquires || any_result_in(instruction, read_));
  role.waits = role.observes && (role.acquires || any_result_in(instruction, ends_loop_));
  role.polls = role.waits || (role.observes && !role.is_volatile);
  role.is_flag = loads && !any_result_in(instruction, data_);
  role.counts = role.observes && (instruction.has("add") || instruction.has("inc") || instruction.has("dec"));
  return role;
}

}  // namespace ptxemu::race
