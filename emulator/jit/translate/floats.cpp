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
  if (job.follows_flushes) {
    Ref lost =
        ir.binary("and", ir.compare("oeq", result, 0), ir.splat(ir.compare("une", a, 0), result.kind.lanes));
    lost = ir.binary("and", lost, ir.compare("une", b, 0));
    if (c) lost = ir.binary("and", lost, ir.compare("oeq", c, 0));
    job.bailouts.add_if(job.follows_flushes, lost);
  }
  return rounded(job, result, flushes);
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
  // A NaN that was computed here has its bailout already.
  if (job.operands[0].computed_by == Term::kNoOp) job.bailouts.add(job.ir.compare("uno", a, a), a.bits());
  Term result = Algebra::of(
      job.ir.as_integer(job.info.is(Opcode::Abs) ? job.ir.intrinsic("fabs", {a}) : job.ir.unary("fneg", a)));
  result.computed_by = job.operands[0].computed_by;
  result.not_subnormal = flushes;
  return {result};
}

// -0 is less than +0.
Results extreme(TranslationJob& job, bool flushes) {
  IrBuilder& ir = job.ir;
  if (job.sources() != 2) return {};
  const bool is_max = job.info.is(Opcode::Max);
  const Ref a = float_source(job, 0, flushes);
  const Ref b = float_source(job, 1, flushes);
  job.bailouts.add(ir.compare("uno", a, b), a.bits());
  const auto first_if_better = [&](const Ref& x, const Ref& y) {
    return ir.as_integer(ir.select(ir.compare(is_max ? "ogt" : "olt", x, y), x, y));
  };
  return {Algebra::of(ir.binary(is_max ? "and" : "or", first_if_better(a, b), first_if_better(b, a)))};
}

Results test(TranslationJob& job, bool flushes) {
  // In the order of ptx::Comparison.
  static constexpr auto kRelations =
      std::to_array<std::string_view>({"", "oeq", "one", "olt", "ole", "ogt", "oge", "", "", "", "", "ueq",
                                       "une", "ult", "ule", "ugt", "uge", "ord", "uno"});
  const std::string_view relation = kRelations.at(static_cast<size_t>(job.info.comparison));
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
};

}  // namespace

Ref float_source(TranslationJob& job, size_t index, bool flushes) {
  const Ref bits = job.value(index);
  if (flushes && !job.operands[index].not_subnormal) bail_on_tiny(job, bits);
  return job.ir.as_float(bits);
}

Results float_product(TranslationJob& job, bool flushes) { return product(job, flushes); }

std::span<const Formula> float_formulas() { return kFloatFormulas; }

}  // namespace ptxemu::jit
