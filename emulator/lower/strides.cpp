// While lanes are in lockstep they have all run the same writes, so a register has a stride if each write to
// it has that one. Once they are not, only a register whose one write gives the same at any time has a
// stride.
#include "emulator/lower/strides.h"

#include <algorithm>

#include "emulator/lower/ordering.h"

namespace ptxemu {
namespace {

constexpr uint8_t kUnset = Strides::kVarying - 1;
constexpr unsigned kLargestStride = 64;

bool is_wide_integer(ptx::Type type) {
  return !ptx::is_float(type) && ptx::element_of(type) == type && ptx::bits_of(type) >= 32;
}

// Local memory gives each lane its own bytes, and a volatile value may change between two lanes' loads.
bool loads_alike(const OpInfo& info) {
  using enum ptx::Space;
  const ptx::Space space = info.memory->space;
  return info.dataflow == ptx::Dataflow::Load && (space == Global || space == Shared || space == Const) &&
         !is_volatile_load(*info.instruction);
}

}  // namespace

Strides::Strides(const Draft& draft, const Definitions& definitions,
                 std::span<const Value> read_before_written)
    : draft_(draft), definitions_(definitions), read_before_written_(read_before_written) {
  for (const DraftOp& op : draft.ops) rules_.push_back(rule_of(op));
}

Strides::Rule Strides::rule_of(const DraftOp& op) {
  const OpInfo& info = op.info;
  if (op.semantics.shortcuts == nullptr) return Rule::Varies;
  if (info.memory) return loads_alike(info) ? Rule::Loads : Rule::Varies;
  const auto is_index = [](const Value& value) { return is_wide_integer(value.type); };
  if (info.results.size() != 1 || !is_index(info.results[0]) || !std::ranges::all_of(info.sources, is_index))
    return Rule::Computes;
  if (op.semantics.role == Role::Copy) return info.sources.size() == 1 ? Rule::Keeps : Rule::Computes;
  const ptx::Instruction& instruction = *info.instruction;
  const std::string_view opcode = instruction.opcode;
  if (info.glue || instruction.has("sat") || instruction.has("hi") || instruction.has("cc"))
    return Rule::Computes;
  if (opcode == "cvt" || opcode == "cvta") return info.sources.size() == 1 ? Rule::Keeps : Rule::Computes;
  if (opcode == "add") return Rule::Adds;
  if (opcode == "sub") return Rule::Subtracts;
  if (opcode == "mul" || opcode == "mad") return Rule::Multiplies;
  return opcode == "shl" ? Rule::Shifts : Rule::Computes;
}

void Strides::assume(Lockstep lockstep) {
  lockstep_ = lockstep;
  strides_.assign(draft_.registers.size(), lockstep == Lockstep::OneLane ? 0 : kUnset);
  if (lockstep == Lockstep::OneLane) return;
  for (const Value& value : read_before_written_) strides_[value.reg] = kVarying;
  // A register changes at most twice, and in a pass each one does that only looks back.
  for (bool changed = true; std::exchange(changed, false);) {
    for (uint32_t op = 0; op < draft_.ops.size(); ++op) {
      const OpInfo& info = draft_.ops[op].info;
      const auto is_unset = [this](const Value& value) { return of(value) == kUnset; };
      if (info.results.empty() || std::ranges::any_of(info.sources, is_unset)) continue;
      const unsigned stride = of_result(op);
      for (const Value& result : info.results) {
        uint8_t& known = strides_[result.reg];
        const bool holds = stride <= kLargestStride && (known == kUnset || known == stride) &&
                           (lockstep != Lockstep::Lost || definitions_.only_writer(result) != nullptr);
        const uint8_t next = holds ? stride : kVarying;
        changed |= std::exchange(known, next) != next;
      }
    }
  }
}

uint8_t Strides::of(const Value& value) const {
  if (value.is_register()) return strides_[value.reg];
  if (value.slot.bank() != Bank::Warp || lockstep_ == Lockstep::OneLane) return 0;
  const uint32_t cell = value.slot.cell();
  if (cell == kWarpId) return 0;
  if (cell == kLaneId) return 1;
  if (cell >= kTid + 3 || lockstep_ != Lockstep::KeptInRows) return kVarying;
  return cell == kTid ? 1 : 0;
}

// Anything above kLargestStride varies.
unsigned Strides::of_result(uint32_t op) const {
  const OpInfo& info = draft_.ops[op].info;
  const Rule rule = rules_[op];
  if (rule == Rule::Varies || (rule == Rule::Loads && lockstep_ == Lockstep::Lost) ||
      (info.guard && !is_uniform(*info.guard))) {
    return kVarying;
  }
  const std::vector<Value>& sources = info.sources;
  if (std::ranges::all_of(sources, [this](const Value& value) { return is_uniform(value); })) return 0;
  switch (rule) {
    case Rule::Keeps: return of(sources[0]);
    case Rule::Adds: return of(sources[0]) + of(sources[1]);
    case Rule::Subtracts: return is_uniform(sources[1]) ? of(sources[0]) : kVarying;
    case Rule::Multiplies:
      return of_product(sources[0], sources[1]) + (sources.size() > 2 ? of(sources[2]) : 0);
    case Rule::Shifts: {
      const uint64_t places = definitions_.constant(sources[1]).value_or(UINT64_MAX);
      return places < 8 && is_uniform(sources[1]) ? of(sources[0]) << places : kVarying;
    }
    default: return kVarying;
  }
}

unsigned Strides::of_product(const Value& a, const Value& b) const {
  if (is_uniform(a) && is_uniform(b)) return 0;
  const uint64_t factor = definitions_.constant(b).value_or(0);
  return factor != 0 && factor <= kLargestStride && is_uniform(b) ? of(a) * factor : kVarying;
}

}  // namespace ptxemu
