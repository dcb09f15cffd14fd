// Formulas for f16 and bf16, alone or packed in twos, by way of f32 as in numerics/host_half.h.
#include "emulator/jit/translate/formulas.h"

namespace ptxemu::jit {
namespace {

using ptx::Type;

constexpr uint32_t kInfinity = 0x7f80'0000;

bool holds_halves(Type type) {
  return ptx::element_of(type) == Type::F16 || ptx::element_of(type) == Type::Bf16;
}

// One element of each of an op's sources, as f32s.
struct Halves {
  Ref operator[](size_t source) const {
    return widen_half(job.ir, job.ir.binary("lshr", job.value(source), shift), type);
  }

  TranslationJob& job;
  Type type;
  unsigned shift;
};

// `compute` gives the bits of an element.
template <class Compute>
Results each_element(TranslationJob& job, Type type, Compute compute) {
  const Type element = ptx::element_of(type);
  const Ref low = compute(Halves{job, element, 0});
  if (element == type) return {Algebra::of(low)};
  return {Algebra::of(job.ir.binary("or", low, job.ir.binary("shl", compute(Halves{job, element, 16}), 16)))};
}

template <Ref (*Compute)(IrBuilder&, const Halves&)>
Results of_halves(TranslationJob& job) {
  if (!holds_halves(job.type()) ||
      (job.info.rounding != ptx::Rounding::None && job.info.rounding != ptx::Rounding::Rn))
    return {};
  return each_element(job, job.type(), [&](const Halves& sources) {
    const Ref number = Compute(job.ir, sources);
    job.bailouts.add(job.ir.compare("uno", number, number));
    return narrow_to_half(job.ir, number, sources.type);
  });
}

Ref half_sum(IrBuilder& ir, const Halves& x) { return ir.binary("fadd", x[0], x[1]); }
Ref half_difference(IrBuilder& ir, const Halves& x) { return ir.binary("fsub", x[0], x[1]); }
Ref half_product(IrBuilder& ir, const Halves& x) { return ir.binary("fmul", x[0], x[1]); }
Ref half_negation(IrBuilder& ir, const Halves& x) { return ir.unary("fneg", x[0]); }
Ref half_magnitude(IrBuilder& ir, const Halves& x) { return ir.intrinsic("fabs", {x[0]}); }

template <bool kMax>
Ref half_extreme(IrBuilder& ir, const Halves& x) {
  x.job.bailouts.add(ir.compare("uno", x[0], x[1]));
  return extreme_of_numbers(ir, x[0], x[1], kMax);
}

// The product is exact in f32, and the sum is rounded to odd: see host::sum_to_odd.
Ref half_fma(IrBuilder& ir, const Halves& x) {
  const Ref product = ir.binary("fmul", x[0], x[1]);
  const Ref addend = x[2];
  const Ref sum = ir.binary("fadd", product, addend);
  const Ref part = ir.binary("fsub", sum, product);
  const Ref error = ir.binary("fadd", ir.binary("fsub", product, ir.binary("fsub", sum, part)),
                              ir.binary("fsub", addend, part));
  if (x.type == Type::Bf16) {
    // Its products can leave the range of f32.
    constexpr uint32_t kSmallestExact = 0x0080'0000;
    const Ref factors =
        ir.binary("and", ir.splat(ir.compare("une", x[0], 0), sum.kind.lanes), ir.compare("une", x[1], 0));
    x.job.bailouts.add(
        ir.binary("and", ir.compare("ole", ir.intrinsic("fabs", {product}), kSmallestExact), factors));
    x.job.bailouts.add(ir.compare("uge", ir.intrinsic("fabs", {error}), kInfinity));
  }
  const Ref bits = ir.as_integer(sum);
  const Ref overshot = ir.binary("lshr", ir.binary("xor", bits, ir.as_integer(error)), 31);
  return ir.as_float(
      ir.select(ir.compare("one", error, 0), ir.binary("or", ir.binary("sub", bits, overshot), 1), bits));
}

Results test_halves(TranslationJob& job) {
  const std::string_view relation = float_relation(job.info.comparison);
  if (!holds_halves(job.type()) || relation.empty()) return {};
  Results results;
  for (unsigned shift = 0; shift < ptx::bits_of(job.type()); shift += 16) {
    const Halves x{job, ptx::element_of(job.type()), shift};
    results.push_back(Algebra::of(job.ir.compare(relation, x[0], x[1])));
  }
  return results;
}

Results set_by_halves(TranslationJob& job) {
  const std::string_view relation = float_relation(job.info.comparison);
  const Type compared = job.info.source_type;
  if (!holds_halves(compared) || relation.empty() || ptx::bits_of(job.type()) != ptx::bits_of(compared) ||
      ptx::is_signed(job.type()) || (ptx::is_float(job.type()) && job.type() != compared))
    return {};
  const uint32_t truth = job.type() != compared                   ? 0xffff
                         : ptx::element_of(compared) == Type::F16 ? 0x3c00
                                                                  : 0x3f80;
  return each_element(job, compared, [&](const Halves& x) {
    return job.ir.select(job.ir.compare(relation, x[0], x[1]), IrBuilder::literal(Element::I32, truth),
                         IrBuilder::literal(Element::I32, 0));
  });
}

constexpr Formula kHalfFormulas[] = {
    {Opcode::Add, of_halves<half_sum>},
    {Opcode::Sub, of_halves<half_difference>},
    {Opcode::Mul, of_halves<half_product>},
    {Opcode::Fma, of_halves<half_fma>},
    {Opcode::Neg, of_halves<half_negation>},
    {Opcode::Abs, of_halves<half_magnitude>},
    {Opcode::Min, of_halves<half_extreme<false>>},
    {Opcode::Max, of_halves<half_extreme<true>>},
    {Opcode::Setp, test_halves},
    {Opcode::Set, set_by_halves},
};

}  // namespace

Ref widen_half(IrBuilder& ir, const Ref& word, Type half) {
  if (half == Type::Bf16) return ir.as_float(ir.binary("shl", word, 16));
  return ir.cast("fpext", ir.as_float(ir.resize(word, 16, false)), Element::F32);
}

Ref narrow_to_half(IrBuilder& ir, const Ref& number, Type half) {
  if (half == Type::F16) return ir.resize(ir.as_integer(ir.cast("fptrunc", number, Element::F16)), 32, false);
  const Ref bits = ir.as_integer(number);
  const Ref odd = ir.binary("and", ir.binary("lshr", bits, 16), 1);
  return ir.binary("lshr", ir.binary("add", ir.binary("add", bits, 0x7fff), odd), 16);
}

std::span<const Formula> half_formulas() { return kHalfFormulas; }

}  // namespace ptxemu::jit
