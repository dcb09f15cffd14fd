// Formulas for isa/conversion_vectors.cpp.
#include <bit>
#include <cmath>

#include "emulator/jit/translate/formulas.h"

namespace ptxemu::jit {
namespace {

using ptx::Rounding;
using ptx::Type;

bool is_host_float(Type type) { return type == Type::F32 || type == Type::F64; }

bool is_whole_integer(Type type) {
  return !ptx::is_float(type) && ptx::element_of(type) == type && ptx::bits_of(type) >= 8 &&
         ptx::bits_of(type) <= 64;
}

bool rounds_to_nearest(const TranslationJob& job) {
  return job.info.rounding == Rounding::None || job.info.rounding == Rounding::Rn;
}

Ref float_literal(const Ref& model, double number) {
  return IrBuilder::like(model, model.bits() == 32 ? std::bit_cast<uint32_t>(static_cast<float>(number))
                                                   : std::bit_cast<uint64_t>(number));
}

// Empty unless the instruction rounds to an integer.
Ref integral(TranslationJob& job, const Ref& number) {
  switch (job.info.rounding) {
    case Rounding::Rni: return job.ir.intrinsic("nearbyint", {number});
    case Rounding::Rzi: return job.ir.intrinsic("trunc", {number});
    case Rounding::Rmi: return job.ir.intrinsic("floor", {number});
    case Rounding::Rpi: return job.ir.intrinsic("ceil", {number});
    default: return {};
  }
}

Results between_integers(TranslationJob& job, Type to, Type from) {
  Algebra& math = job.math;
  Term term = job.integer(0, from);
  if (ptx::bits_of(to) == 64)
    return {ptx::bits_of(from) == 64 ? term : math.widen(term, ptx::is_signed(from))};
  if (ptx::bits_of(from) == 64) term = math.narrow(term);
  if (to == Type::U16 && from == Type::S8) return {};
  if (ptx::bits_of(to) <= ptx::bits_of(from))
    term = math.extend_in_cell(term, ptx::bits_of(to), ptx::is_signed(to));
  return {term};
}

Results from_integer(TranslationJob& job, Type to, Type from) {
  if (!is_host_float(to) || !rounds_to_nearest(job)) return {};
  job.take(Flag::Ftz);
  const bool fits_signed = ptx::is_signed(from) || ptx::bits_of(from) < 32;
  const Ref number = job.math.value(job.integer(0, from));
  return {Algebra::of(
      job.ir.as_integer(job.ir.cast(fits_signed ? "sitofp" : "uitofp", number, float_of(ptx::bits_of(to)))))};
}

Results to_integer(TranslationJob& job, Type to, Type from) {
  IrBuilder& ir = job.ir;
  const unsigned bits = ptx::bits_of(to);
  if (!is_host_float(from) || bits < 32) return {};
  const bool flushes = from == Type::F32 && job.take(Flag::Ftz) && job.info.rounding != Rounding::Rzi;
  Ref number = float_source(job, 0, flushes);
  if (job.info.rounding != Rounding::Rzi) number = integral(job, number);
  if (!number) return {};
  // What would saturate is left to the handler.
  const bool is_signed = ptx::is_signed(to);
  const Ref beyond = float_literal(number, std::ldexp(1.0, static_cast<int>(bits) - (is_signed ? 1 : 0)));
  job.bailouts.add(ir.compare("uge", ir.intrinsic("fabs", {number}), beyond), number.bits());
  if (!is_signed) job.bailouts.add(ir.compare("ole", number, float_literal(number, -1)), number.bits());
  return {
      Algebra::of(ir.unary("freeze", ir.cast(is_signed ? "fptosi" : "fptoui", number, integer_of(bits))))};
}

Results unless_nan(TranslationJob& job, const Ref& source, const Ref& result) {
  return {job.unless(job.ir.compare("uno", source, source), result, source.bits())};
}

Results within_format(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  const Ref number = float_source(job, 0, job.type() == Type::F32 && job.take(Flag::Ftz));
  if (const Ref whole = integral(job, number)) return unless_nan(job, number, whole);
  if (job.type() != Type::F32 || !job.take(Flag::Sat)) return {};
  const Ref one = float_literal(number, 1);
  const Ref at_most_one = ir.select(ir.compare("ogt", number, one), one, number);
  return {Algebra::of(
      ir.as_integer(ir.select(ir.compare("ogt", number, 0), at_most_one, IrBuilder::like(number, 0))))};
}

Ref to_half(TranslationJob& job, size_t index, Type half) {
  IrBuilder& ir = job.ir;
  const Ref number = ir.as_float(job.value(index));
  const Ref nan = ir.compare("uno", number, number);
  const Ref bits = narrow_to_half(ir, number, half);
  if (job.is_twin) return ir.select(nan, IrBuilder::like(bits, 0x7fff), bits);
  job.bailouts.add(nan);
  return bits;
}

Results between_floats(TranslationJob& job, Type to, Type from) {
  IrBuilder& ir = job.ir;
  if (!rounds_to_nearest(job)) return {};
  if (is_host_float(to) && is_host_float(from)) {
    const Ref number = float_source(job, 0, from == Type::F32 && job.take(Flag::Ftz));
    return unless_nan(job, number,
                      ir.cast(to == Type::F64 ? "fpext" : "fptrunc", number, float_of(ptx::bits_of(to))));
  }
  if (to == Type::F32 && from == Type::Bf16) return {Algebra::of(ir.binary("shl", job.value(0), 16))};
  if (to == Type::F32 && from == Type::F16) {
    const Ref number = widen_half(ir, job.value(0), from);
    return unless_nan(job, number, number);
  }
  const Type half = ptx::element_of(to);
  if (from != Type::F32 || (half != Type::F16 && half != Type::Bf16)) return {};
  if (half == to) return {Algebra::of(to_half(job, 0, half))};
  return {Algebra::of(ir.binary("or", ir.binary("shl", to_half(job, 0, half), 16), to_half(job, 1, half)))};
}

Results convert(TranslationJob& job) {
  const Type to = job.type();
  const Type from = job.info.source_type;
  if (is_whole_integer(to))
    return is_whole_integer(from) ? between_integers(job, to, from) : to_integer(job, to, from);
  if (is_whole_integer(from)) return from_integer(job, to, from);
  if (to != from) return between_floats(job, to, from);
  return is_host_float(to) ? within_format(job) : Results{};
}

constexpr Formula kConversionFormulas[] = {{Opcode::Cvt, convert}, {Opcode::CvtInt, convert}};

}  // namespace

std::span<const Formula> conversion_formulas() { return kConversionFormulas; }

}  // namespace ptxemu::jit
