// Formulas for isa/integer.cpp, isa/bits.cpp and isa/comparison.cpp.
#include <array>
#include <bit>

#include "emulator/jit/translate/formulas.h"
#include "support/bits.h"

namespace ptxemu::jit {
namespace {

using ptx::Comparison;
using ptx::Type;

bool is_plain_integer(Type type) {
  return !ptx::is_float(type) && ptx::element_of(type) == type && ptx::bits_of(type) >= 16 &&
         ptx::bits_of(type) <= 64;
}

template <Results (*Translate)(TranslationJob&)>
Results of_integers(TranslationJob& job) {
  return is_plain_integer(job.type()) ? Translate(job) : Results{};
}

// The carry flag is the last source, and the last result. For a difference it is the borrow's opposite.
template <bool kSubtracts>
Results add_with_carry(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  const Ref a = job.value(0);
  const Ref b = kSubtracts ? ir.binary("xor", job.value(1), UINT64_MAX) : job.value(1);
  const Term carry =
      job.info.has(kReadsCarry) ? job.operands.back() : Algebra::constant(1, kSubtracts ? 1 : 0);
  const Ref partial = ir.binary("add", a, b);
  const Ref sum = ir.binary("add", partial, ir.resize(job.math.condition(carry, a.bits()), a.bits(), false));
  if (!job.take(Flag::Cc)) return {Algebra::of(sum)};
  return {Algebra::of(sum),
          Algebra::of(ir.binary("or", ir.compare("ult", partial, a), ir.compare("ult", sum, partial)))};
}

Results add(TranslationJob& job) {
  if (job.info.has(Flag::Cc)) return add_with_carry<false>(job);
  return {job.math.add(job.operands[0], job.operands[1])};
}

Results subtract(TranslationJob& job) {
  if (job.info.has(Flag::Cc)) return add_with_carry<true>(job);
  const Term& b = job.operands[1];
  if (job.operands[0].shape.varying || b.shape.varying)
    return {Algebra::of(job.ir.binary("sub", job.value(0), job.value(1)))};
  return {job.math.add(job.operands[0], job.math.negate(b))};
}

Results negate_integer(TranslationJob& job) { return {job.math.negate(job.operands[0])}; }

std::optional<Term> product(TranslationJob& job) {
  Algebra& math = job.math;
  if (job.take(Flag::Lo)) return math.multiply(job.operands[0], job.operands[1]);
  const unsigned bits = ptx::bits_of(job.type());
  const bool is_signed = ptx::is_signed(job.type());
  const Term a = job.integer(0, job.type());
  const Term b = job.integer(1, job.type());
  if (job.take(Flag::Wide)) {
    if (bits == 16) return math.multiply(a, b);
    // A pattern that the product will lose is not worth a bailout.
    const bool stays_affine = a.shape.number() || b.shape.number();
    const auto widen = [&](const Term& term) {
      return math.widen(stays_affine || term.shape.uniform() ? term : Algebra::of(math.value(term)),
                        is_signed);
    };
    return math.multiply(widen(a), widen(b));
  }
  if (!job.take(Flag::Hi) || bits == 16 || (bits == 64 && !(a.shape.uniform() && b.shape.uniform())))
    return {};
  const auto wide = [&](const Term& term) { return job.ir.resize(math.value(term), 2 * bits, is_signed); };
  return Algebra::of(
      job.ir.resize(job.ir.binary("lshr", job.ir.binary("mul", wide(a), wide(b)), bits), bits, false));
}

Results multiply(TranslationJob& job) {
  const std::optional<Term> term = product(job);
  if (!term) return {};
  return {job.sources() == 3 ? job.math.add(*term, job.operands[2]) : *term};
}

// Half a unit keeps the quotient of two words so far from any integer that a double's error cannot cross one.
Ref divide_as_doubles(IrBuilder& ir, const Ref& a, const Ref& b, bool is_signed) {
  const auto widen = [&](const Ref& word) {
    return ir.cast(is_signed ? "sitofp" : "uitofp", word, Element::F64);
  };
  const auto number = [](double value) {
    return IrBuilder::literal(Element::F64, std::bit_cast<uint64_t>(value));
  };
  const Ref dividend = ir.binary("fadd", widen(a),
                                 is_signed ? ir.intrinsic("copysign", {number(0.5), widen(a)}) : number(0.5));
  const Ref quotient = b.is_vector() ? ir.binary("fdiv", dividend, widen(b))
                                     : ir.binary("fmul", dividend, ir.binary("fdiv", number(1), widen(b)));
  return ir.unary("freeze", ir.cast(is_signed ? "fptosi" : "fptoui", quotient, Element::I32));
}

template <bool kRemainder>
Results divide(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  const bool is_signed = ptx::is_signed(job.type());
  const Term a = job.integer(0, job.type());
  const Term b = job.integer(1, job.type());
  const unsigned bits = ptx::bits_of(job.type());
  const bool host_divides = b.shape.uniform() && (a.shape.uniform() || b.shape.constant);
  if (bits == 16 || (bits == 64 && !host_divides)) return {};
  if (!host_divides) {
    const Ref dividend = job.math.value(a);
    const Ref divisor = job.math.value(b);
    job.bailouts.add(ir.compare("eq", divisor, 0));
    if (is_signed)
      job.bailouts.add(ir.compare(
          "eq", ir.binary("or", ir.binary("xor", dividend, 1U << 31), ir.binary("add", divisor, 1)), 0));
    const Ref quotient = divide_as_doubles(ir, dividend, divisor, is_signed);
    return {
        Algebra::of(kRemainder ? ir.binary("sub", dividend, ir.binary("mul", quotient, divisor)) : quotient)};
  }
  // The host traps on a zero, and may on -1.
  const Ref traps = is_signed ? ir.compare("ult", ir.binary("add", b.ref, 1), 2) : ir.compare("eq", b.ref, 0);
  job.bailouts.add(traps);
  const std::string_view opcode = kRemainder ? (is_signed ? "srem" : "urem") : (is_signed ? "sdiv" : "udiv");
  return {
      Algebra::of(ir.binary(opcode, job.math.value(a), ir.select(traps, IrBuilder::like(b.ref, 1), b.ref)))};
}

template <bool kMax>
Results extreme(TranslationJob& job) {
  const bool is_signed = ptx::is_signed(job.type());
  const auto source = [&](size_t index) { return job.math.value(job.integer(index, job.type())); };
  return {Algebra::of(job.ir.intrinsic(kMax ? (is_signed ? "smax" : "umax") : (is_signed ? "smin" : "umin"),
                                       {source(0), source(1)}))};
}

Results absolute(TranslationJob& job) {
  return {Algebra::of(job.ir.intrinsic("abs", {job.math.value(job.integer(0, job.type()))}, true))};
}

Results logic(TranslationJob& job) {
  const std::string_view operation = job.info.is(Opcode::And)  ? "and"
                                     : job.info.is(Opcode::Or) ? "or"
                                                               : "xor";
  if (job.type() == Type::Pred) return {job.math.combine(operation, job.operands[0], job.operands[1])};
  return {job.math.logic(operation, job.operands[0], job.operands[1])};
}

Results invert(TranslationJob& job) {
  if (job.type() == Type::Pred) return {job.math.invert(job.operands[0])};
  return {Algebra::of(job.ir.binary("xor", job.value(0), ~uint64_t{0}))};
}

Results logic_by_table(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  const std::optional<uint64_t> table = job.operands[3].shape.number();
  if (!table) return {};
  const std::array inputs{job.value(2), job.value(1), job.value(0)};
  Ref result = IrBuilder::literal(Element::I32, 0);
  for (unsigned row = 0; row < 8; ++row) {
    if ((*table >> row & 1) == 0) continue;
    Ref match = IrBuilder::literal(Element::I32, UINT32_MAX);
    for (unsigned bit = 0; bit < inputs.size(); ++bit)
      match = ir.binary("and", match,
                        (row >> bit & 1) != 0 ? inputs[bit] : ir.binary("xor", inputs[bit], UINT32_MAX));
    result = ir.binary("or", result, match);
  }
  return {Algebra::of(result)};
}

Results shift_left(TranslationJob& job) { return {job.math.shift_left(job.operands[0], job.operands[1])}; }

Results shift_right(TranslationJob& job) {
  return {job.math.shift_right(job.integer(0, job.type()), job.operands[1], ptx::is_signed(job.type()))};
}

Results funnel_shift(TranslationJob& job) {
  const bool left = !job.take(Flag::Right) && job.take(Flag::Left);
  if (!job.take(Flag::Wrap)) return {};
  return {Algebra::of(job.ir.intrinsic(left ? "fshl" : "fshr", {job.value(1), job.value(0), job.value(2)}))};
}

Results count_bits(TranslationJob& job) {
  const bool leading = job.info.is(Opcode::Clz);
  return {Algebra::of(
      job.ir.resize(job.ir.intrinsic(leading ? "ctlz" : "ctpop", {job.value(0)}, leading), 32, false))};
}

// A zero has as many leading zeros as bits, so its highest bit comes out as -1.
Results find_bit(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  Ref bits = job.value(0);
  const unsigned last = bits.bits() - 1;
  if (ptx::is_signed(job.type())) bits = ir.binary("xor", bits, ir.binary("ashr", bits, last));
  const Ref zeros = ir.resize(ir.intrinsic("ctlz", {bits}, true), 32, false);
  if (!job.take(Flag::Shiftamt)) return {Algebra::of(ir.binary("sub", IrBuilder::like(zeros, last), zeros))};
  return {Algebra::of(ir.select(ir.compare("ugt", zeros, last), IrBuilder::like(zeros, UINT32_MAX), zeros))};
}

Results reverse_bits(TranslationJob& job) {
  return {Algebra::of(job.ir.intrinsic("bitreverse", {job.value(0)}))};
}

// A position and a length that are fixed, and lie inside the word.
std::optional<std::pair<unsigned, unsigned>> fixed_field(const TranslationJob& job, size_t first) {
  const std::optional<uint64_t> position = job.operands[first].shape.number();
  const std::optional<uint64_t> length = job.operands[first + 1].shape.number();
  if (!position || !length || *length == 0 || *position + *length > ptx::bits_of(job.type())) return {};
  return std::pair<unsigned, unsigned>(*position, *length);
}

Results extract_field(TranslationJob& job) {
  const auto field = fixed_field(job, 1);
  if (!field) return {};
  const auto [position, length] = *field;
  const unsigned bits = ptx::bits_of(job.type());
  Algebra& math = job.math;
  const auto count = [](unsigned places) { return Algebra::constant(32, places); };
  if (ptx::is_signed(job.type()))
    return {math.shift_right(math.shift_left(job.operands[0], count(bits - position - length)),
                             count(bits - length), true)};
  return {math.logic("and", math.shift_right(job.operands[0], count(position), false),
                     Algebra::constant(bits, low_bits(length)))};
}

Results insert_field(TranslationJob& job) {
  const auto field = fixed_field(job, 2);
  if (!field) return {};
  const auto [position, length] = *field;
  const unsigned bits = ptx::bits_of(job.type());
  const uint64_t mask = low_bits(length) << position;
  Algebra& math = job.math;
  const Term moved = math.shift_left(job.operands[0], Algebra::constant(32, position));
  return {math.logic("or", math.logic("and", moved, Algebra::constant(bits, mask)),
                     math.logic("and", job.operands[1], Algebra::constant(bits, ~mask)))};
}

Results permute_bytes(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  const std::optional<uint64_t> selectors = job.operands[2].shape.number();
  if (!selectors || (*selectors & 0x8888) != 0) return {};
  Ref result = IrBuilder::literal(Element::I32, 0);
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned selector = *selectors >> 4 * i & 7;
    const Ref byte =
        ir.binary("and", ir.binary("lshr", job.value(selector / 4), uint64_t{selector % 4} * 8), 0xff);
    result = ir.binary("or", result, ir.binary("shl", byte, uint64_t{i} * 8));
  }
  return {Algebra::of(result)};
}

// Bytes are widened in place, the even ones and then the odd, so that the host multiplies and adds them in
// pairs.
Results dot_product(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  if (job.operands[0].shape.uniform() && job.operands[1].shape.uniform()) return {};
  const auto bytes = [&](size_t index, Type type, bool odd) {
    const Ref halves = ir.bitcast(job.math.lanes(job.operands[index]), {Element::I16, 2 * kWarpSize});
    const Ref on_top = odd ? halves : ir.binary("shl", halves, 8);
    return ir.resize(ir.binary(ptx::is_signed(type) ? "ashr" : "lshr", on_top, 8), 32, true);
  };
  Pattern firsts;
  Pattern seconds;
  for (int64_t lane = 0; lane < kWarpSize; ++lane) seconds[lane] = (firsts[lane] = 2 * lane) + 1;
  Ref sum = job.value(2);
  for (const bool odd : {false, true}) {
    const Ref products = ir.binary("mul", bytes(0, job.type(), odd), bytes(1, job.info.source_type, odd));
    const Ref pairs =
        ir.binary("add", ir.shuffle(products, products, firsts), ir.shuffle(products, products, seconds));
    sum = ir.binary("add", sum, ir.unary("freeze", pairs));
  }
  return {Algebra::of(sum)};
}

Results test(TranslationJob& job) {
  const bool is_signed = ptx::is_signed(job.type());
  const auto relation = [&]() -> std::string_view {
    switch (job.info.comparison) {
      case Comparison::Eq: return "eq";
      case Comparison::Ne: return "ne";
      case Comparison::Lt:
      case Comparison::Lo: return is_signed ? "slt" : "ult";
      case Comparison::Le:
      case Comparison::Ls: return is_signed ? "sle" : "ule";
      case Comparison::Gt:
      case Comparison::Hi: return is_signed ? "sgt" : "ugt";
      default: return is_signed ? "sge" : "uge";
    }
  };
  const auto source = [&](size_t index) { return job.math.value(job.integer(index, job.type())); };
  return {Algebra::of(job.ir.compare(relation(), source(0), source(1)))};
}

Results select(TranslationJob& job) {
  return {job.math.choose(job.operands[2], job.operands[0], job.operands[1])};
}

Results convert_address(TranslationJob& job) {
  job.take(Flag::To);
  return {job.math.add(job.operands[0], Algebra::constant(64, job.op.mode))};
}

constexpr Formula kIntegerFormulas[] = {
    {Opcode::Add, of_integers<add>},
    {Opcode::Sub, of_integers<subtract>},
    {Opcode::Addc, of_integers<add_with_carry<false>>},
    {Opcode::Subc, of_integers<add_with_carry<true>>},
    {Opcode::Neg, of_integers<negate_integer>},
    {Opcode::Mul, of_integers<multiply>},
    {Opcode::Mad, of_integers<multiply>},
    {Opcode::Div, of_integers<divide<false>>},
    {Opcode::Rem, of_integers<divide<true>>},
    {Opcode::Min, of_integers<extreme<false>>},
    {Opcode::Max, of_integers<extreme<true>>},
    {Opcode::Abs, of_integers<absolute>},
    {Opcode::And, logic},
    {Opcode::Or, logic},
    {Opcode::Xor, logic},
    {Opcode::Not, invert},
    {Opcode::Lop3, logic_by_table},
    {Opcode::Shl, shift_left},
    {Opcode::Shr, shift_right},
    {Opcode::Shf, funnel_shift},
    {Opcode::Popc, count_bits},
    {Opcode::Clz, count_bits},
    {Opcode::Bfind, find_bit},
    {Opcode::Brev, reverse_bits},
    {Opcode::Bfe, extract_field},
    {Opcode::Bfi, insert_field},
    {Opcode::Prmt, permute_bytes},
    {Opcode::Dp4a, dot_product},
    {Opcode::Setp, of_integers<test>},
    {Opcode::Selp, select},
    {Opcode::Cvta, convert_address},
};

}  // namespace

std::span<const Formula> integer_formulas() { return kIntegerFormulas; }

}  // namespace ptxemu::jit
