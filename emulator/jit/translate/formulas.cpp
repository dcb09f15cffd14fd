// Finds an op's formula, and holds those of the ops that only move bits.
#include "emulator/jit/translate/formulas.h"

#include <array>

#include "numerics/format.h"
#include "support/bits.h"

namespace ptxemu::jit {
namespace {

Results copy(TranslationJob& job) {
  Algebra& math = job.math;
  const std::vector<Term>& from = job.operands;
  const Value& first = job.info.results.front();
  if (job.results() == job.sources() &&
      (job.results() == 1 || job.info.sources[0].slot.bank() == Bank::Launch))
    return from[0].ref.bits() == 32 * cells_of(first.width) || first.width == Width::Predicate ? from
                                                                                               : Results{};
  if (job.results() == 1 && job.sources() == 2 && bytes_of(first) >= 4) {
    const bool wide = first.width == Width::Double;
    const auto half = [&](const Term& term) {
      return wide ? Algebra::of(job.ir.resize(math.value(term), 64, false))
                  : math.extend_in_cell(term, 16, false);
    };
    return {math.logic("or", half(from[0]),
                       math.shift_left(half(from[1]), Algebra::constant(32, wide ? 32 : 16)))};
  }
  if (job.results() == 2 && job.sources() == 1 && bytes_of(job.info.sources[0]) >= 4) {
    const unsigned bits = from[0].ref.bits();
    const Term high = math.shift_right(from[0], Algebra::constant(32, bits / 2), false);
    return bits == 64 ? Results{math.narrow(from[0]), math.narrow(high)} : Results{from[0], high};
  }
  return {};
}

Results negate(TranslationJob& job) {
  const ptx::Type type = job.info.results.front().type;
  const Term& source = job.operands[0];
  if (type == ptx::Type::Pred) return {job.math.invert(source)};
  if (type != ptx::Type::F32 && type != ptx::Type::F64)
    return {Algebra::of(job.ir.binary("xor", job.value(0), 0x8000'8000))};
  const Ref number = job.ir.as_float(job.value(0));
  // An f64 NaN keeps its sign. One that was computed here has its bailout already.
  if (type == ptx::Type::F64 && source.computed_by == Term::kNoOp)
    job.bailouts.add(job.ir.compare("uno", number, number), 64);
  Term result = Algebra::of(job.ir.as_integer(job.ir.unary("fneg", number)));
  result.computed_by = source.computed_by;
  result.not_subnormal = source.not_subnormal;
  return {result};
}

Results resize(TranslationJob& job) {
  const Term& source = job.operands[0];
  return {job.info.sources[0].width == Width::Double ? job.math.narrow(source)
                                                     : job.math.widen(source, job.op.mode != 0)};
}

constexpr Formula kMoveFormulas[] = {{Opcode::Mov, copy}, {Opcode::Resize, resize}, {Opcode::Negate, negate}};

std::span<const Formula* const> formulas_for(Opcode opcode) {
  static const auto* formulas = [] {
    auto* all = new std::array<std::vector<const Formula*>, kOpcodes>;
    for (const auto family :
         {std::span<const Formula>(kMoveFormulas), integer_formulas(), float_formulas(), half_formulas(),
          approximate_formulas(), conversion_formulas(), collective_formulas()}) {
      for (const Formula& formula : family) (*all)[static_cast<size_t>(formula.opcode)].push_back(&formula);
    }
    return all;  // never destroyed: a program may launch from its own static destructors
  }();
  return (*formulas)[static_cast<size_t>(opcode)];
}

}  // namespace

Term TranslationJob::unless(const Ref& nan, const Ref& result, unsigned compared_bits) const {
  const Ref bits = ir.as_integer(result);
  if (is_twin && bits.bits() == 32 && compared_bits == 32)
    return Algebra::of(ir.select(nan, IrBuilder::like(bits, numerics::kF32.canonical_nan()), bits));
  bailouts.add(nan, compared_bits);
  return Algebra::of(bits);
}

bool has_formula(const OpInfo& info) {
  return info.combine == Combine::None && !formulas_for(info.opcode).empty();
}

Results apply_formula(TranslationJob& job) {
  for (const Formula* formula : formulas_for(job.info.opcode)) {
    Results results = formula->translate(job);
    if (!results.empty()) return results.size() == job.results() && job.untaken == 0 ? results : Results{};
  }
  return {};
}

}  // namespace ptxemu::jit
