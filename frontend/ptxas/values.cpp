#include "frontend/ptxas/values.h"

#include <algorithm>
#include <utility>

namespace ptxemu::fuse {
namespace {

using ptx::Access;
using ptx::Instruction;
using ptx::Operand;

// One appearance of a register in an instruction.
struct Mention {
  uint32_t reg = 0;
  uint32_t operand = kNone;  // as in Use
  bool reads = false;
  bool writes = false;
};

void find_mentions(const Operand& operand, uint32_t position, bool understood, std::vector<Mention>& found) {
  for (const Operand& element : operand.elements) find_mentions(element, kNone, understood, found);
  if (operand.kind != Operand::Kind::Register) return;
  // Writing one component of a vector register keeps the others, and so reads them.
  const bool whole = understood && operand.component < 0 && operand.access != Access::ReadWrite;
  found.push_back({operand.index, whole ? position : kNone, !whole || operand.access == Access::Read,
                   !understood || operand.access != Access::Read});
}

std::vector<Mention> mentions_in(const Instruction& instruction) {
  std::vector<Mention> found;
  found.reserve(instruction.operands.size() + 1);
  if (instruction.guard) find_mentions(*instruction.guard, kNone, true, found);
  for (uint32_t position = 0; position < instruction.operands.size(); ++position) {
    find_mentions(instruction.operands[position], position, instruction.form != nullptr, found);
  }
  return found;
}

bool has_side_effect(const Instruction& instruction) {
  return !only_computes(instruction) || instruction.has("cc");
}

}  // namespace

bool only_computes(const Instruction& instruction) {
  const auto is_address = [](const ptx::Operand& it) { return it.kind == ptx::Operand::Kind::Address; };
  return instruction.form != nullptr && !instruction.operands.empty() &&
         instruction.operands.front().access == ptx::Access::Write &&
         std::ranges::none_of(instruction.operands, is_address) && !instruction.has("sync") &&
         !instruction.is_one_of({"call", "bar", "barrier", "shfl", "vote", "activemask"});
}

// Cytron's construction: merges go on the dominance frontiers of a register's writes, and a walk down the
// dominator tree then knows the value that each register holds.
class Values::Builder {
 public:
  explicit Builder(Values& values)
      : out_(values),
        body_(values.function_.body),
        blocks_(values.flow_.blocks),
        merges_(blocks_.size()),
        held_(values.function_.registers.size(), kUnknown),
        crosses_blocks_(held_.size()),
        escapes_(held_.size()) {}

  void build() {
    find_writes();
    place_merges();
    name_values();
    find_live_uses();
  }

 private:
  struct Binding {
    uint32_t reg = 0;
    uint32_t value = kUnknown;
  };

  uint32_t add_value(Value value) {
    out_.values_.push_back(std::move(value));
    return out_.values_.size() - 1;
  }

  void find_writes() {
    const std::vector<uint32_t>& block_of = out_.flow_.block_of;
    for (uint32_t index = 0; index < body_.size(); ++index) {
      mentions_.push_back(mentions_in(body_[index]));
      for (const Mention& mention : mentions_.back()) {
        const std::vector<uint32_t>& writes = out_.writes_[mention.reg];
        const bool written_here = !writes.empty() && block_of[writes.back()] == block_of[index];
        if ((mention.reads || body_[index].guard) && !written_here) crosses_blocks_[mention.reg] = true;
      }
      for (const Mention& mention : mentions_.back()) {
        if (mention.writes) out_.writes_[mention.reg].push_back(index);
      }
    }
    for (const Operand& result : out_.function_.results) {
      if (result.kind == Operand::Kind::Register) escapes_[result.index] = true;
    }
  }

  // A register that is written once gets no merges. Should it be read where that write does not dominate,
  // the value is taken to escape.
  void place_merges() {
    std::vector<uint32_t> last_merged(blocks_.size(), kNone);
    std::vector<uint32_t> pending;
    for (uint32_t reg = 0; reg < held_.size(); ++reg) {
      if (!crosses_blocks_[reg] || out_.writes_[reg].size() < 2) continue;
      for (const uint32_t write : out_.writes_[reg]) pending.push_back(out_.flow_.block_of[write]);
      while (!pending.empty()) {
        const ptx::BasicBlock& block = blocks_[pending.back()];
        pending.pop_back();
        for (const uint32_t join : block.frontier) {
          if (blocks_[join].begin == body_.size() || std::exchange(last_merged[join], reg) == reg) continue;
          merges_[join].push_back({reg, add_value({})});
          pending.push_back(join);
        }
      }
    }
  }

  void bind(uint32_t reg, uint32_t value) { shadowed_.push_back({reg, std::exchange(held_[reg], value)}); }

  void name_operands(uint32_t index) {
    for (const Mention& mention : mentions_[index]) {
      if (!mention.reads) continue;
      out_.reads_[index].push_back({held_[mention.reg], mention.operand});
      if (held_[mention.reg] == kUnknown && out_.writes_[mention.reg].size() == 1)
        escapes_[mention.reg] = true;
    }
    for (const Mention& mention : mentions_[index]) {
      if (!mention.writes) continue;
      uint32_t value = add_value({.instruction = index});
      if (mention.operand == 0) out_.results_[index] = value;
      if (body_[index].guard) value = add_value({.merged = {held_[mention.reg], value}});
      written_.push_back({mention.reg, value});
      bind(mention.reg, value);
    }
  }

  void name_values() {
    // A block to enter, or kNone and how much of `shadowed_` to keep on leaving one.
    std::vector<std::pair<uint32_t, size_t>> pending{{0, 0}};
    while (!pending.empty()) {
      const auto [index, keep] = pending.back();
      pending.pop_back();
      if (index == kNone) {
        for (; shadowed_.size() > keep; shadowed_.pop_back())
          held_[shadowed_.back().reg] = shadowed_.back().value;
        continue;
      }
      const ptx::BasicBlock& block = blocks_[index];
      pending.emplace_back(kNone, shadowed_.size());
      for (const Binding& merge : merges_[index]) bind(merge.reg, merge.value);
      for (uint32_t instruction = block.begin; instruction < block.end; ++instruction)
        name_operands(instruction);
      for (const uint32_t next : block.successors) {
        for (const Binding& merge : merges_[next])
          out_.values_[merge.value].merged.push_back(held_[merge.reg]);
      }
      for (const uint32_t child : block.dominated) pending.emplace_back(child, 0);
    }
  }

  void find_live_uses() {
    std::vector<bool> is_live(body_.size());
    std::vector<uint32_t> pending;  // values that have just got their first use
    const auto add_use = [&](uint32_t value, Use use) {
      if (value == kUnknown) return;
      if (out_.values_[value].uses.empty()) pending.push_back(value);
      out_.values_[value].uses.push_back(use);
    };
    const auto make_live = [&](uint32_t index) {
      if (is_live[index]) return;
      is_live[index] = true;
      for (const Read& read : out_.reads_[index]) add_use(read.value, {index, read.operand});
    };

    for (uint32_t index = 0; index < body_.size(); ++index) {
      if (has_side_effect(body_[index])) make_live(index);
    }
    for (const Binding& write : written_) {
      if (escapes_[write.reg]) add_use(write.value, {});
    }
    while (!pending.empty()) {
      const Value& value = out_.values_[pending.back()];
      pending.pop_back();
      if (value.instruction != kNone) make_live(value.instruction);
      for (const uint32_t input : value.merged) add_use(input, {});
    }

    for (const uint32_t block : out_.flow_.order) {
      for (uint32_t index = blocks_[block].begin; index < blocks_[block].end; ++index) {
        if (is_live[index]) out_.live_.push_back(index);
        for (const Read& read : out_.reads_[index]) out_.values_[read.value].has_dead_use |= !is_live[index];
      }
    }
  }

  Values& out_;
  const std::vector<Instruction>& body_;
  const std::vector<ptx::BasicBlock>& blocks_;
  std::vector<std::vector<Mention>> mentions_;  // by instruction
  std::vector<std::vector<Binding>> merges_;    // by block
  std::vector<uint32_t> held_;                  // by register
  std::vector<bool> crosses_blocks_;            // by register
  std::vector<bool> escapes_;                   // by register: it has readers that we cannot see
  std::vector<Binding> shadowed_;
  std::vector<Binding> written_;
};

Values::Values(const ptx::Function& function)
    : function_(function),
      flow_(function),
      reads_(function.body.size()),
      results_(function.body.size(), kUnknown),
      writes_(function.registers.size()) {
  flow_.find_dominators();
  Builder(*this).build();
}

uint32_t Values::read_by(Use use) const {
  const auto found = std::ranges::find(reads_[use.instruction], use.operand, &Read::operand);
  return found == reads_[use.instruction].end() ? kUnknown : found->value;
}

uint32_t Values::maker_of(uint32_t value) const {
  const uint32_t instruction = values_[value].instruction;
  return instruction != kNone && results_[instruction] == value ? instruction : kNone;
}

uint32_t Values::maker(Use use) const { return maker_of(read_by(use)); }

std::vector<uint32_t> Values::makers(uint32_t instruction) const {
  std::vector<uint32_t> found;
  for (const Read& read : reads_[instruction]) found.push_back(maker_of(read.value));
  return found;
}

std::span<const Use> Values::uses(uint32_t instruction) const { return values_[results_[instruction]].uses; }

bool Values::has_dead_use(uint32_t instruction) const { return values_[results_[instruction]].has_dead_use; }

bool Values::still_holds(Use use, uint32_t later) const {
  const Operand& operand = function_.body[use.instruction].operands[use.operand];
  if (operand.kind != Operand::Kind::Register) return true;
  const std::vector<uint32_t>& writes = writes_[operand.index];
  if (writes.empty() || (writes.size() == 1 && values_[read_by(use)].instruction != kNone)) return true;
  const auto next = std::ranges::lower_bound(writes, use.instruction);
  return flow_.block_of[later] == flow_.block_of[use.instruction] && (next == writes.end() || *next >= later);
}

}  // namespace ptxemu::fuse
