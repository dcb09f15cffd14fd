#include "emulator/lower/traits.h"

#include <algorithm>

#include "emulator/common/float_format.h"
#include "emulator/ir/matrix.h"
#include "emulator/lower/math_library.h"

namespace ptxemu {
namespace {

using ptx::Dataflow;

PoisonTraits traits_of(const OpInfo& info) {
  const ptx::Instruction& instruction = *info.instruction;
  const std::string_view opcode = instruction.opcode;
  PoisonTraits traits;
  if (is_one_of(opcode, {"shl", "shr", "bfe", "szext"})) traits.data_sources = 1;
  if (is_one_of(opcode, {"shf", "prmt", "bfi", "slct"})) traits.data_sources = 2;
  traits.carries_upward = !ptx::is_float(instruction.type()) &&
                          ptx::element_of(instruction.type()) == instruction.type() &&
                          is_one_of(opcode, {"add", "sub", "neg", "mul", "mad"}) && !instruction.has("hi") &&
                          !instruction.has("sat");
  traits.decides = is_one_of(opcode, {"set", "setp", "testp", "min", "max"}) || instruction.has("sat") ||
                   instruction.has("relu") || instruction.has("satfinite");
  traits.masks = is_one_of(opcode, {"and", "lop3", "bfi"}) && instruction.type() != ptx::Type::Pred;
  traits.multiplies = is_one_of(opcode, {"mul", "fma", "mad", "div", "rcp", "ex2"});
  traits.exponential = opcode == "ex2";
  return traits;
}

bool can_overflow_or_fail(const OpInfo& info, ptx::Type type) {
  const ptx::Instruction& instruction = *info.instruction;
  if (!ptx::is_float(type) || ptx::bits_of(ptx::element_of(type)) < 16 || instruction.has("sat"))
    return false;
  if (instruction.opcode == "cvt")
    return ptx::bits_of(ptx::element_of(type)) <= 32 && type != instruction.types.back() &&
           (type != ptx::Type::F32 || instruction.types.back() == ptx::Type::F64);
  return !is_one_of(instruction.opcode, {"abs", "neg", "copysign", "min", "max", "set", "tanh"});
}

uint32_t watch_of(const OpInfo& info) {
  if (info.matrix && ptx::is_float(info.matrix->result().type))
    return exponent_bits(info.results.front().type);
  if (info.dataflow != Dataflow::Compute && info.dataflow != Dataflow::Atomic) return 0;
  const ptx::Type type =
      info.dataflow == Dataflow::Atomic ? info.instruction->type() : info.results.front().type;
  if (!can_overflow_or_fail(info, type)) return 0;
  const bool flushes = type == ptx::Type::F32 && info.instruction->has("ftz") &&
                       (info.traits.multiplies || is_one_of(info.instruction->opcode, {"add", "sub"}));
  return exponent_bits(type) | (flushes ? Op::kWatchZeros : 0);
}

}  // namespace

void describe_poison(ProgramScope& scope, Draft& draft) {
  for (DraftOp& op : draft.ops) {
    op.info.traits = traits_of(op.info);
    if (scope.options.watch_floats) op.watch = watch_of(op.info);
  }
  if (scope.options.watch_floats) recognise_math_library(scope.program, draft);
}

}  // namespace ptxemu
