// While lanes are in lockstep they have all run the same writes, so a register has a stride if each write to
// it has that one. Once they are not, only a register whose one write gives the same at any time has a
// stride.
#include "emulator/ir/analysis/strides.h"

#include <algorithm>
#include <utility>

#include "emulator/ir/program.h"

namespace ptxemu {
namespace {

constexpr uint8_t kUnset = Strides::kVarying - 1;
constexpr unsigned kLargestStride = 64;

bool is_index(const Value& value) {
  return !ptx::is_float(value.type) && ptx::element_of(value.type) == value.type && bytes_of(value) >= 4;
}

// Local memory gives each lane its own bytes, and a strong load may see a change between two lanes.
bool loads_alike(const OpInfo& op) {
  using enum ptx::Space;
  const ptx::Space space = op.memory->space;
  return op.dataflow() == Dataflow::Load && (space == Global || space == Shared || space == Const) &&
         !op.is_strong();
}

}  // namespace

Strides::Strides(const Routine& routine, Lockstep lockstep)
    : routine_(&routine),
      lockstep_(lockstep),
      strides_(routine.registers.size(), lockstep == Lockstep::OneLane ? 0 : kUnset) {
  if (lockstep == Lockstep::OneLane) return;
  for (const Value& value : routine.read_before_written) strides_[value.reg] = kVarying;
  // A register goes from unset to a stride, and from there to varying, so the passes come to an end.
  for (bool changed = true; std::exchange(changed, false);) {
    for (const OpInfo& op : routine.infos) {
      const auto is_unset = [this](const Value& value) { return of(value) == kUnset; };
      if (op.results.empty() || std::ranges::any_of(op.sources, is_unset)) continue;
      const unsigned stride = of_result(op);
      for (const Value& result : op.results) {
        uint8_t& known = strides_[result.reg];
        const bool holds = stride <= kLargestStride && (known == kUnset || known == stride) &&
                           (lockstep != Lockstep::Lost || routine.def_use.only_writer(result) != nullptr);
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
unsigned Strides::of_result(const OpInfo& op) const {
  const bool repeats =
      op.memory ? loads_alike(op) && lockstep_ != Lockstep::Lost : op.only_computes() && !op.has(kImpure);
  if (!repeats || (op.guard && !is_uniform(*op.guard))) return kVarying;
  const std::vector<Value>& sources = op.sources;
  if (std::ranges::all_of(sources, [this](const Value& value) { return is_uniform(value); })) return 0;
  if (op.results.size() != 1 || !is_index(op.results[0]) || op.has(Flag::Sat, Flag::Hi, Flag::Cc) ||
      !std::ranges::all_of(sources, is_index))
    return kVarying;
  switch (op.opcode) {
    case Opcode::Mov:
    case Opcode::CvtInt:
    case Opcode::Cvta: return sources.size() == 1 ? of(sources[0]) : kVarying;
    case Opcode::Add: return of(sources[0]) + of(sources[1]);
    case Opcode::Sub: return is_uniform(sources[1]) ? of(sources[0]) : kVarying;
    case Opcode::Mul: return of_product(sources[0], sources[1]);
    case Opcode::Mad: return of_product(sources[0], sources[1]) + of(sources[2]);
    case Opcode::Shl: {
      const uint64_t places = routine_->def_use.constant(sources[1]).value_or(UINT64_MAX);
      return places < 8 && is_uniform(sources[1]) ? of(sources[0]) << places : kVarying;
    }
    default: return kVarying;
  }
}

unsigned Strides::of_product(const Value& a, const Value& b) const {
  if (is_uniform(a) && is_uniform(b)) return 0;
  const uint64_t factor = routine_->def_use.constant(b).value_or(0);
  return factor != 0 && factor <= kLargestStride && is_uniform(b) ? of(a) * factor : kVarying;
}

}  // namespace ptxemu
