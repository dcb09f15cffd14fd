// Formulas for isa/float_vectors.cpp and isa/float_comparison.cpp. A device and the host differ only in their
// NaNs and in what .ftz does to tiny numbers, so those bail out and the rest is the host's own arithmetic.
#include <array>

#include "emulator/jit/translate/formulas.h"

namespace ptxemu::jit {
namespace {

using ptx::Type;

constexpr uint32_t kMagnitude = 0x7fff'ffff;
constexpr uint32_t kSmallestNormal = 0x0080'0000;

// The smallest normal number counts too: the host may have rounded up to it where a device would not.
void bail_on_tiny(TranslationJob& job, const Ref& bits) {
  IrBuilder& ir = job.ir;
  const Ref rotated = ir.binary("add", ir.binary("and", bits, kMagnitude), kMagnitude);
  job.bailouts.add(ir.compare("slt", rotated, 0x8000'0000 + kSmallestNormal));
}

template <Results (*Translate)(TranslationJob&, bool flushes)>
Results of_floats(TranslationJob& job) {
  const ptx::Rounding rounding = job.info.rounding;
  if ((job.type() != Type::F32 && job.type() != Type::F64) || job.info.source_type != Type::None ||
      (rounding != ptx::Rounding::None && rounding != ptx::Rounding::Rn) ||
      job.info.has(Flag::Approx, Flag::Full)) {
    return {};
  }
  return Translate(job, job.type() == Type::F32 && job.take(Flag::Ftz));
}

Results rounded(TranslationJob& job, const Ref& number, bool flushes) {
  Term result = Algebra::of(job.ir.as_integer(number));
  if (flushes) bail_on_tiny(job, result.ref);
  result.not_subnormal = flushes;
  job.is_arithmetic = true;
  return {result};
}

Results sum(TranslationJob& job, bool flushes) {
  job.passes_on_non_finite = true;
  return rounded(job,
                 job.ir.binary(job.info.is(Opcode::Add) ? "fadd" : "fsub", float_source(job, 0, flushes),
                               float_source(job, 1, flushes)),
                 flushes);
}

Results product(TranslationJob& job, bool flushes) {
  IrBuilder& ir = job.ir;
  job.passes_on_non_finite = true;
  const Ref a = float_source(job, 0, flushes);
  const Ref b = float_source(job, 1, flushes);
  const Ref c = job.sources() == 3 ? float_source(job, 2, flushes) : Ref{};
  const Ref result = c ? ir.intrinsic("fma", {a, b, c}) : ir.binary("fmul", a, b);
  // The checks remember a product that came to nothing.
  if (job.watches_zeros()) {
    Ref lost =
        ir.binary("and", ir.compare("oeq", result, 0), ir.splat(ir.compare("une", a, 0), result.kind.lanes));
    lost = ir.binary("and", lost, ir.compare("une", b, 0));
    if (c) lost = ir.binary("and", lost, ir.compare("oeq", c, 0));
    job.flushed = lost;
  }
  return rounded(job, result, flushes);
}

// As in expf, which adds a large constant to round to an integer. While the sum stays within a factor of two
// of that, their difference is exact, and a second fma gives the sign of what the first rounded off.
Results product_rounded_down(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  constexpr uint32_t kOne = 0x3f80'0000;
  constexpr uint32_t kHuge = 0x7e00'0000;
  const uint64_t addend = job.operands[2].shape.number().value_or(0);
  if (job.type() != Type::F32 || job.info.rounding != ptx::Rounding::Rm ||
      addend < 2 * kSmallestNormal + kOne || addend > kHuge)
    return {};
  const bool flushes = job.take(Flag::Ftz);
  const Ref a = float_source(job, 0, flushes);
  const Ref b = float_source(job, 1, flushes);
  const Ref c = float_source(job, 2, false);
  const Ref nearest = ir.intrinsic("fma", {a, b, c});
  const Ref bits = ir.as_integer(nearest);
  job.bailouts.add(
      ir.compare("ugt", ir.binary("sub", bits, addend - kSmallestNormal), uint64_t{2} * kSmallestNormal));
  const Ref error = ir.as_integer(ir.intrinsic("fma", {a, b, ir.binary("fsub", c, nearest)}));
  Term result = Algebra::of(ir.binary("add", bits, ir.binary("ashr", error, 31)));
  result.not_subnormal = true;
  return {result};
}

Results quotient(TranslationJob& job, bool flushes) {
  if (flushes) return {};
  const Ref divisor = float_source(job, job.sources() - 1, false);
  const Ref dividend = job.sources() == 2
                           ? float_source(job, 0, false)
                           : IrBuilder::like(divisor, divisor.bits() == 32 ? 0x3f80'0000 : 0x3ff0ULL << 48);
  return rounded(job, job.ir.binary("fdiv", dividend, divisor), false);
}

Results root(TranslationJob& job, bool flushes) {
  job.passes_on_non_finite = true;
  return rounded(job, job.ir.intrinsic("sqrt", {float_source(job, 0, flushes)}), flushes);
}

Results change_sign(TranslationJob& job, bool flushes) {
  const Ref a = float_source(job, 0, flushes);
  const Ref changed = job.info.is(Opcode::Abs) ? job.ir.intrinsic("fabs", {a}) : job.ir.unary("fneg", a);
  // A NaN that was computed here has its bailout already.
  Term result = job.operands[0].computed_by == Term::kNoOp
                    ? job.unless(job.ir.compare("uno", a, a), changed, a.bits())
                    : Algebra::of(job.ir.as_integer(changed));
  result.computed_by = job.operands[0].computed_by;
  result.not_subnormal = flushes;
  return {result};
}

Results extreme(TranslationJob& job, bool flushes) {
  IrBuilder& ir = job.ir;
  if (job.sources() != 2) return {};
  Ref a = float_source(job, 0, flushes);
  Ref b = float_source(job, 1, flushes);
  if (job.is_twin) {
    a = ir.select(ir.compare("uno", a, a), b, a);
    b = ir.select(ir.compare("uno", b, b), a, b);
  }
  return {
      job.unless(ir.compare("uno", a, b), extreme_of_numbers(ir, a, b, job.info.is(Opcode::Max)), a.bits())};
}

Results test(TranslationJob& job, bool flushes) {
  const std::string_view relation = float_relation(job.info.comparison);
  if (relation.empty()) return {};
  return {
      Algebra::of(job.ir.compare(relation, float_source(job, 0, flushes), float_source(job, 1, flushes)))};
}

Results copy_sign(TranslationJob& job, bool /*flushes*/) {
  IrBuilder& ir = job.ir;
  const uint64_t sign = uint64_t{1} << (ptx::bits_of(job.type()) - 1);
  return {Algebra::of(
      ir.binary("or", ir.binary("and", job.value(0), sign), ir.binary("and", job.value(1), ~sign)))};
}

constexpr Formula kFloatFormulas[] = {
    {Opcode::Add, of_floats<sum>},         {Opcode::Sub, of_floats<sum>},
    {Opcode::Mul, of_floats<product>},     {Opcode::Fma, of_floats<product>},
    {Opcode::Mad, of_floats<product>},     {Opcode::Div, of_floats<quotient>},
    {Opcode::Rcp, of_floats<quotient>},    {Opcode::Sqrt, of_floats<root>},
    {Opcode::Abs, of_floats<change_sign>}, {Opcode::Neg, of_floats<change_sign>},
    {Opcode::Min, of_floats<extreme>},     {Opcode::Max, of_floats<extreme>},
    {Opcode::Setp, of_floats<test>},       {Opcode::Copysign, of_floats<copy_sign>},
    {Opcode::Fma, product_rounded_down},
};

}  // namespace

std::string_view float_relation(ptx::Comparison comparison) {
  // In the order of ptx::Comparison.
  static constexpr auto kRelations =
      std::to_array<std::string_view>({"", "oeq", "one", "olt", "ole", "ogt", "oge", "", "", "", "", "ueq",
                                       "une", "ult", "ule", "ugt", "uge", "ord", "uno"});
  return kRelations.at(static_cast<size_t>(comparison));
}

Ref float_source(TranslationJob& job, size_t index, bool flushes) {
  const Ref bits = job.value(index);
  if (flushes && !job.operands[index].not_subnormal) bail_on_tiny(job, bits);
  return job.ir.as_float(bits);
}

// -0 is less than +0.
Ref extreme_of_numbers(IrBuilder& ir, const Ref& a, const Ref& b, bool is_max) {
  const auto first_if_better = [&](const Ref& x, const Ref& y) {
    return ir.as_integer(ir.select(ir.compare(is_max ? "ogt" : "olt", x, y), x, y));
  };
  return ir.as_float(ir.binary(is_max ? "and" : "or", first_if_better(a, b), first_if_better(b, a)));
}

Results float_product(TranslationJob& job, bool flushes) { return product(job, flushes); }

std::span<const Formula> float_formulas() { return kFloatFormulas; }

}  // namespace ptxemu::jit
