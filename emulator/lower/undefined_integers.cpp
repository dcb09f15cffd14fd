#include "emulator/lower/undefined_integers.h"

#include <algorithm>

#include "emulator/ir/undefined.h"
#include "emulator/lower/math_library.h"
#include "frontend/source_map.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

bool is_masked_below(const DefUse& def_use, const Value& count, unsigned width) {
  const OpInfo* writer = def_use.only_writer(count);
  return writer != nullptr && writer->is(Opcode::And) &&
         def_use.constant(writer->sources[1]).value_or(width) < width;
}

// n, if the count is the width less n.
const Value* complement_of(const DefUse& def_use, const Value& count, unsigned width) {
  const OpInfo* writer = def_use.only_writer(count);
  const bool is_complement =
      writer != nullptr && writer->is(Opcode::Sub) && def_use.constant(writer->sources[0]) == width;
  return is_complement ? &writer->sources[1] : nullptr;
}

// A rotation, or a shift of two words, moves some bits by n and others the other way by the width less n.
bool is_part_of_funnel(const OpInfo& shift) {
  const Routine& routine = *shift.routine;
  const DefUse& def_use = routine.def_use;
  const unsigned width = ptx::bits_of(shift.type);
  const auto shifts_by = [&](const Value& count, bool is_left) {
    return std::ranges::any_of(def_use.readers(count), [&](uint32_t reader) {
      const OpInfo& other = routine.infos[reader];
      return other.is(is_left ? Opcode::Shl : Opcode::Shr) && other.sources[1].reg == count.reg;
    });
  };
  const bool is_left = shift.is(Opcode::Shl);
  const Value& count = shift.sources[1];
  if (const Value* n = complement_of(def_use, count, width))
    return !n->is_register() || shifts_by(*n, !is_left);
  if (width != 64) return false;  // 128 bits are shifted as two of these, by counts of up to 127
  return std::ranges::any_of(routine.infos, [&](const OpInfo& other) {
    const Value* n = other.is(is_left ? Opcode::Shr : Opcode::Shl)
                         ? complement_of(def_use, other.sources[1], width)
                         : nullptr;
    return n != nullptr && n->reg == count.reg && n->slot == count.slot;
  });
}

// sinpi and its kin cast any number of half turns, and keep only the quadrant.
bool only_picks_quadrant(const DefUse& def_use, const OpInfo& op, unsigned depth) {
  return std::ranges::all_of(def_use.readers(op.results.front()), [&](uint32_t index) {
    const OpInfo& reader = op.routine->infos[index];
    const uint64_t operand = def_use.constant(reader.sources.back()).value_or(UINT64_MAX);
    if (reader.is(Opcode::And)) return depth > 0 && operand <= (op.is(Opcode::Shl) ? 8 : 3);
    const bool keeps_low_bits =
        reader.is(Opcode::CvtInt, Opcode::Mov) || (reader.is(Opcode::Add, Opcode::Shl) && operand <= 6);
    return keeps_low_bits && depth < 4 && only_picks_quadrant(def_use, reader, depth + 1);
  });
}

bool is_users_code(const ptx::Module& module, const OpInfo& info) {
  const std::vector<SourceFrame> stack = inline_stack(module, *info.function, *info.instruction);
  return stack.empty() ? !is_library_function(module, *info.function) : !is_library_file(stack.front().file);
}

}  // namespace

bool needs_integer_watch(const ptx::Module& module, const OpInfo& info) {
  if (!may_be_undefined(info) || info.glue || !info.problem.empty()) return false;
  const DefUse& def_use = info.routine->def_use;
  const unsigned width = ptx::bits_of(info.type);
  const std::optional<uint64_t> known = def_use.constant(info.sources.back());
  if (info.is(Opcode::Div, Opcode::Rem)) return !known || (*known & low_bits(width)) == 0;
  if (known || (info.is(Opcode::Cvt) && width == 64 && only_picks_quadrant(def_use, info, 0))) return false;
  if (!info.is(Opcode::Cvt) && (is_masked_below(def_use, info.sources[1], width) || is_part_of_funnel(info)))
    return false;
  return is_users_code(module, info);
}

}  // namespace ptxemu
