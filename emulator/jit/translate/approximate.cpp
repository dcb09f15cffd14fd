// Formulas for the commonest functions of numerics/sfu.h, on the arguments that need no special case.
#include <array>

#include "emulator/jit/translate/formulas.h"
#include "numerics/sfu.h"

namespace ptxemu::jit {
namespace {

namespace sfu = numerics::sfu;

// An i32 with C++'s operators for a uint32_t.
struct Word {
  Word with(std::string_view opcode, const Ref& other) const { return {ir, ir->binary(opcode, ref, other)}; }
  Word with(std::string_view opcode, uint32_t other) const {
    return with(opcode, IrBuilder::like(ref, other));
  }
  Word with(std::string_view opcode, const Word& other) const { return with(opcode, other.ref); }
  Ref is(std::string_view relation, uint32_t other) const { return ir->compare(relation, ref, other); }
  Word unless(const Ref& condition, const Word& other) const {
    return {ir, ir->select(condition, other.ref, ref)};
  }
  Word number(uint32_t bits) const { return {ir, IrBuilder::like(ref, bits)}; }
  Word signed_shift(uint32_t places) const { return with("ashr", places); }

  Word operator+(const auto& other) const { return with("add", other); }
  Word operator-(const auto& other) const { return with("sub", other); }
  Word operator*(const auto& other) const { return with("mul", other); }
  Word operator&(const auto& other) const { return with("and", other); }
  Word operator|(const auto& other) const { return with("or", other); }
  Word operator^(const auto& other) const { return with("xor", other); }
  Word operator<<(const auto& other) const { return with("shl", other); }
  Word operator>>(const auto& other) const { return with("lshr", other); }

  IrBuilder* ir;
  Ref ref;
};

// sfu::square, with its cross terms four at a time, a byte each.
Word square(const Word& offset) {
  const Word high = offset >> 9;
  const Word low = offset & 0x1ff;
  const auto four_terms = [](const Word& seven_bits, const Word& choices) {
    return (seven_bits * 0x20'4081 & 0x0f1f'3f7f) & (choices * 0x804'0201 >> 6 & 0x0101'0101) * 0xff;
  };
  const Word terms = four_terms(low >> 2, high >> 1) + four_terms(low >> 6, high << 3 & 0x70);
  return (high * high >> 1) + (terms * 0x0101'0101 >> 24);
}

// The high part of sfu::look_up.
template <size_t kSegments>
Word look_up(const std::array<sfu::PackedSegment, kSegments>& table, const sfu::Weights& weights,
             const Word& segment, const Word& offset) {
  std::array<int64_t, kSegments> constants{};
  std::array<int64_t, kSegments> slopes{};
  for (size_t i = 0; i < kSegments; ++i) {
    const sfu::Segment each = table[i].unpacked();
    constants[i] = static_cast<uint32_t>(each.c0) << (weights.c0_shift - 9);
    slopes[i] = each.c1 * 4096 + (each.c2 & 0xfff);
  }
  IrBuilder* ir = offset.ir;
  const Word packed{ir, ir->look_up(slopes, segment.ref)};
  const Word c1 = packed.signed_shift(12);
  const Word quadratic = (packed << 20).signed_shift(20) * square(offset);
  const Word fine = c1 * (offset & 0x1ff) + ((quadratic & 0x1ff) << weights.c2_shift) + weights.bias;
  return Word{ir, ir->look_up(constants, segment.ref)} + c1 * (offset >> 9) +
         (quadratic.signed_shift(9) << weights.c2_shift) + fine.signed_shift(9);
}

void bail_on_outside(TranslationJob& job, const Word& a, uint32_t lowest, uint32_t end) {
  job.bailouts.add((a + (sfu::kSign - lowest)).is("sge", sfu::kSign + (end - lowest)));
}

Word exponent_of(const Word& magnitude) { return (magnitude >> 23) - 127; }
Word pack(const Word& exponent, const Word& significand) { return ((exponent + 126) << 23) + significand; }

Word reciprocal(TranslationJob& job, const Word& a, bool flushes) {
  const Word magnitude = a & ~sfu::kSign;
  const bool is_whole = job.is_twin && flushes;
  if (!is_whole) bail_on_outside(job, magnitude, sfu::kMinNormal, std::bit_cast<uint32_t>(0x1p125F));
  const Word sum = look_up(sfu::kRcpTable, sfu::kRcpWeights, a >> 16 & 127, a << 1 & 0x1'ffff);
  const Word ordinary = pack(exponent_of(magnitude) ^ ~0U, sum >> 7);
  if (!is_whole) return (a & sfu::kSign) | ordinary;
  const Word size = ordinary.unless(ordinary.is("slt", sfu::kMinNormal), a.number(0))
                        .unless(magnitude.is("slt", sfu::kMinNormal), a.number(sfu::kInfinity));
  if (job.watches_zeros())
    job.flushed = job.ir.binary("and", size.is("eq", 0), magnitude.is("slt", sfu::kInfinity));
  return {&job.ir, job.unless(magnitude.is("sgt", sfu::kInfinity), ((a & sfu::kSign) | size).ref).ref};
}

Word reciprocal_root(TranslationJob& job, const Word& a, bool /*flushes*/) {
  bail_on_outside(job, a, sfu::kMinNormal, sfu::kInfinity);
  const Word sum = look_up(sfu::kRsqrtTable, sfu::kRsqrtWeights, (a >> 17 & 127) ^ 64, a & 0x1'ffff);
  const Word significand = (sum >> 7).unless((a & 0xff'ffff).is("eq", 0x80'0000), a.number(1U << 24));
  return pack(exponent_of(a).signed_shift(1) ^ ~0U, significand);
}

Word flushed_power_of_two(TranslationJob& job, const Word& a) {
  IrBuilder& ir = job.ir;
  const Word magnitude = a & ~sfu::kSign;
  const Word places{&ir, ir.intrinsic("umin", {(a.number(134) - (magnitude >> 23)).ref, a.number(31).ref})};
  const Word size = ((a & 0x7f'ffff) | 0x80'0000) << 7 >> places;
  const Word negated = (size ^ ~0U).unless((size & 0x7f'ffff).is("eq", 0), a.number(0) - size);
  const Word fixed = size.unless(a.is("slt", 0), negated);
  const Word sum = look_up(sfu::kEx2Table, sfu::kEx2Weights, fixed >> 17 & 63, fixed & 0x1'ffff);
  const Word bits = pack(fixed.signed_shift(23), sum >> 6);
  const Word out_of_range = a.number(sfu::kInfinity).unless(a.is("slt", 0), a.number(0));
  const Word result = bits.unless(bits.is("slt", sfu::kMinNormal), a.number(0))
                          .unless(magnitude.is("sge", 134 << 23), out_of_range);
  if (job.watches_zeros())
    job.flushed = ir.binary("and", result.is("eq", 0), magnitude.is("slt", sfu::kInfinity));
  return {&ir, job.unless(magnitude.is("sgt", sfu::kInfinity), result.ref).ref};
}

// As approximate::ex2 does, it squares its way down to the subnormals.
Word power_of_two(TranslationJob& job, const Word& a, bool flushes) {
  if (flushes) return flushed_power_of_two(job, a);
  IrBuilder& ir = job.ir;
  const Ref underflows = ir.compare("olt", ir.as_float(a.ref), std::bit_cast<uint32_t>(-126.0F));
  const Word halved{&ir, ir.as_integer(ir.binary("fmul", ir.as_float(a.ref), std::bit_cast<uint32_t>(0.5F)))};
  const Word power = flushed_power_of_two(job, a.unless(underflows, halved));
  const Ref root = ir.as_float(power.ref);
  return power.unless(underflows, {&ir, ir.as_integer(ir.binary("fmul", root, root))});
}

template <Word (*Function)(TranslationJob&, const Word&, bool)>
Results approximate(TranslationJob& job) {
  if (job.type() != ptx::Type::F32 || job.info.has(Flag::Exact) || !job.take(Flag::Approx)) return {};
  const bool flushes = job.take(Flag::Ftz);
  Term result = Algebra::of(Function(job, {&job.ir, job.value(0)}, flushes).ref);
  result.not_subnormal = flushes || !job.info.is(Opcode::Ex2);
  return {result};
}

// The two kinds differ only for a divisor that `reciprocal` bails out on.
Results divide(TranslationJob& job) {
  if (job.type() != ptx::Type::F32 || !(job.take(Flag::Approx) || job.take(Flag::Full))) return {};
  job.operands[1] = Algebra::of(reciprocal(job, {&job.ir, job.value(1)}, false).ref);
  job.operands[1].not_subnormal = true;
  return float_product(job, job.take(Flag::Ftz));
}

constexpr Formula kApproximateFormulas[] = {{Opcode::Rcp, approximate<reciprocal>},
                                            {Opcode::Div, divide},
                                            {Opcode::Rsqrt, approximate<reciprocal_root>},
                                            {Opcode::Ex2, approximate<power_of_two>}};

}  // namespace

std::span<const Formula> approximate_formulas() { return kApproximateFormulas; }

}  // namespace ptxemu::jit
