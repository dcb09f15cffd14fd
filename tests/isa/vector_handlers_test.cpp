// Each vector handler for floats against the exact scalar function that it stands in for, on every
// vector instruction set that the host has.
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <functional>
#include <span>

#include "numerics/approximate.h"
#include "numerics/compare.h"
#include "numerics/convert.h"
#include "tests/isa/probe_runner.h"
#include "tests/numerics/random_floats.h"

namespace ptxemu::numerics {
namespace {

constexpr uint32_t kCases = 8192;
constexpr Subnormals kKeep = Subnormals::Keep;
constexpr Subnormals kFlush = Subnormals::Flush;

struct FloatType {
  std::string name;
  Format format;
  int count = 1;
};

const FloatType kSingle{"f32", kF32};
const FloatType kDouble{"f64", kF64};
const FloatType kHalves[] = {{"f16", kF16}, {"bf16", kBf16}, {"f16x2", kF16, 2}, {"bf16x2", kBf16, 2}};

// f32, f32 with .ftz, and f64.
struct Variant {
  FloatType type;
  std::string ftz;
  Subnormals subnormals;
};
const Variant kVariants[] = {{kSingle, "", kKeep}, {kSingle, ".ftz", kFlush}, {kDouble, "", kKeep}};

const std::pair<std::string, Rounding> kRoundings[] = {{"rn", Rounding::NearestEven},
                                                       {"rz", Rounding::TowardZero},
                                                       {"rm", Rounding::Down},
                                                       {"rp", Rounding::Up}};
const std::pair<std::string, IntegerFormat> kIntegers[] = {{"s16", {16, true}}, {"u16", {16, false}},
                                                           {"s32", {32, true}}, {"u32", {32, false}},
                                                           {"s64", {64, true}}, {"u64", {64, false}}};

using Operands = std::array<uint64_t, 3>;
using Scalar = std::function<uint64_t(Operands)>;

// One case in four has a product or quotient at the very edge of underflow, where .ftz is subtle.
Operands draw(RandomFloats& random, Format format, uint32_t index) {
  const uint64_t a = random.any();
  uint64_t b = random.near(a);
  if (index % 8 == 0) b = random.near(div(format, format.min_normal(), a));
  if (index % 8 == 1) b = random.near(div(format, a, format.min_normal()));
  return {a, b, random.near(mul(format, a, b))};
}

class VectorHandlers : public testing::TestWithParam<VectorIsa> {
 protected:
  void expect_outputs(const probe::Form& form, const std::vector<uint64_t>& inputs,
                      const std::vector<uint64_t>& expected) {
    const Result<std::vector<uint64_t>> outputs = runner_.run(form, inputs, kCases);
    ASSERT_TRUE(outputs) << form.code << "  " << to_string(outputs.error());
    for (size_t i = 0; i < kCases; ++i) {
      if ((*outputs)[i] == expected[i]) continue;
      const auto operands = std::span(inputs).subspan(i * form.inputs.size(), form.inputs.size());
      FAIL() << fmt::format("{}  of {:x} gives {:x}, not {:x}", form.code, fmt::join(operands, " "),
                            (*outputs)[i], expected[i]);
    }
  }

  // `scalar` gives one element of the result.
  void check(const std::string& mnemonic, const std::string& result, const FloatType& type, int sources,
             const Scalar& scalar) {
    probe::Form form{{result}, std::vector(sources, type.name), mnemonic + " %d0"};
    for (int k = 0; k < sources; ++k) form.code += fmt::format(", %a{}", k);
    form.code += ";";

    RandomFloats random(type.format, 3);
    std::vector<uint64_t> inputs(kCases * sources);
    std::vector<uint64_t> expected(kCases);
    for (uint32_t i = 0; i < kCases; ++i) {
      for (int shift = 0; shift < 16 * type.count; shift += 16) {
        const Operands operands = draw(random, type.format, i);
        for (int k = 0; k < sources; ++k) inputs[i * sources + k] |= operands[k] << shift;
        expected[i] |= scalar(operands) << shift;
      }
    }
    expect_outputs(form, inputs, expected);
  }

  void check(const std::string& opcode, const FloatType& type, int sources, const Scalar& scalar) {
    check(opcode + "." + type.name, type.name, type, sources, scalar);
  }

  void check_arithmetic(const FloatType& type, const std::string& ftz, Subnormals subnormals) {
    const Format format = type.format;
    const Mode mode{.subnormals = subnormals};
    check("add.rn" + ftz, type, 2, [&](Operands x) { return add(format, x[0], x[1], mode); });
    check("sub.rn" + ftz, type, 2, [&](Operands x) { return sub(format, x[0], x[1], mode); });
    check("mul.rn" + ftz, type, 2, [&](Operands x) { return mul(format, x[0], x[1], mode); });
    check("fma.rn" + ftz, type, 3, [&](Operands x) { return fma(format, x[0], x[1], x[2], mode); });
    check("abs" + ftz, type, 1, [&](Operands x) { return abs(format, x[0], subnormals); });
    check("neg" + ftz, type, 1, [&](Operands x) { return neg(format, x[0], subnormals); });
    check("min" + ftz, type, 2, [&](Operands x) { return min(format, x[0], x[1], {subnormals}); });
    check("max" + ftz, type, 2, [&](Operands x) { return max(format, x[0], x[1], {subnormals}); });
  }

  template <auto Function>
  void check_unary(const std::string& opcode, const FloatType& type = kSingle) {
    check(opcode, type, 1, [](Operands x) { return Function(x[0]); });
  }

  template <approximate::Division kDivision, Subnormals kSubnormals>
  void check_division(const std::string& opcode) {
    check(opcode, kSingle, 2,
          [](Operands x) { return approximate::div<kDivision, kSubnormals>(x[0], x[1]); });
  }

 private:
  probe::Runner runner_{GetParam()};
};

TEST_P(VectorHandlers, FloatArithmetic) {
  for (const Variant& variant : kVariants) {
    const Format format = variant.type.format;
    const Mode mode{.subnormals = variant.subnormals};
    check_arithmetic(variant.type, variant.ftz, variant.subnormals);
    check("div.rn" + variant.ftz, variant.type, 2, [&](Operands x) { return div(format, x[0], x[1], mode); });
    check("rcp.rn" + variant.ftz, variant.type, 1, [&](Operands x) { return rcp(format, x[0], mode); });
    check("sqrt.rn" + variant.ftz, variant.type, 1, [&](Operands x) { return sqrt(format, x[0], mode); });
    check("copysign", variant.type, 2, [&](Operands x) { return copysign(format, x[0], x[1]); });
    check("add.rz" + variant.ftz, variant.type, 2, [&](Operands x) {
      return add(format, x[0], x[1], {Rounding::TowardZero, mode.subnormals});
    });
    check("fma.rm" + variant.ftz, variant.type, 3, [&](Operands x) {
      return fma(format, x[0], x[1], x[2], {Rounding::Down, mode.subnormals});
    });
  }
}

TEST_P(VectorHandlers, HalfArithmetic) {
  for (const FloatType& type : kHalves) check_arithmetic(type, "", kKeep);
}

TEST_P(VectorHandlers, Approximations) {
  check_unary<sfu::rcp>("rcp.approx.ftz");
  check_unary<sfu::rsqrt>("rsqrt.approx.ftz");
  check_unary<sfu::sqrt>("sqrt.approx.ftz");
  check_unary<sfu::ex2>("ex2.approx.ftz");
  check_unary<sfu::lg2>("lg2.approx.ftz");
  check_unary<sfu::sin>("sin.approx");
  check_unary<sfu::cos>("cos.approx");
  check_unary<sfu::tanh>("tanh.approx");
  check_unary<approximate::rcp<>>("rcp.approx");
  check_unary<approximate::rsqrt<>>("rsqrt.approx");
  check_unary<approximate::sqrt<>>("sqrt.approx");
  check_unary<approximate::ex2<>>("ex2.approx");
  check_unary<approximate::lg2<>>("lg2.approx");
  check_unary<approximate::rcp_ftz_f64>("rcp.approx.ftz", kDouble);
  check_unary<approximate::rsqrt_ftz_f64>("rsqrt.approx.ftz", kDouble);
  check_unary<approximate::rsqrt_f64<>>("rsqrt.approx", kDouble);
  check_division<approximate::Division::Approx, kKeep>("div.approx");
  check_division<approximate::Division::Approx, kFlush>("div.approx.ftz");
  check_division<approximate::Division::Full, kKeep>("div.full");
  check_division<approximate::Division::Full, kFlush>("div.full.ftz");
  for (const FloatType& type : kHalves) {
    if (type.format == kF16) {
      check_unary<approximate::of_half<kF16, sfu::ex2>>("ex2.approx", type);
      check_unary<approximate::of_half<kF16, sfu::tanh>>("tanh.approx", type);
    } else {
      check_unary<approximate::of_half<kBf16, sfu::ex2>>("ex2.approx.ftz", type);
      check_unary<approximate::of_half<kBf16, sfu::tanh>>("tanh.approx", type);
    }
  }
}

TEST_P(VectorHandlers, Comparisons) {
  // Each with the orders in which it holds, spelt as in kSigns.
  constexpr std::string_view kSigns = "<=>?";
  const std::pair<std::string, std::string> comparisons[] = {
      {"eq", "="},    {"ne", "<>"},   {"lt", "<"},    {"le", "<="},   {"gt", ">"},
      {"ge", ">="},   {"num", "<=>"}, {"equ", "=?"},  {"neu", "<>?"}, {"ltu", "<?"},
      {"leu", "<=?"}, {"gtu", ">?"},  {"geu", ">=?"}, {"nan", "?"}};
  for (const Variant& variant :
       {kVariants[0], kVariants[1], kVariants[2], {kHalves[0], "", kKeep}, {kHalves[1], "", kKeep}}) {
    for (const auto& comparison : comparisons) {
      check("setp." + comparison.first + variant.ftz + "." + variant.type.name, "pred", variant.type, 2,
            [&](Operands x) {
              const Order order = compare(variant.type.format, x[0], x[1], variant.subnormals);
              return comparison.second.find(kSigns[static_cast<size_t>(order)]) != std::string::npos;
            });
    }
  }
}

TEST_P(VectorHandlers, RoundingToIntegers) {
  for (const Variant& variant : kVariants) {
    const FloatType& type = variant.type;
    for (const auto& rounding : kRoundings) {
      const std::string opcode = "cvt." + rounding.first + "i" + variant.ftz + ".";
      const Mode mode{rounding.second, variant.subnormals};
      check(opcode + type.name, type, 1,
            [&](Operands x) { return round_to_integral(type.format, x[0], mode); });
      for (const auto& integer : kIntegers) {
        const IntegerFormat to = integer.second;
        check(opcode + integer.first + "." + type.name, fmt::format("b{}", to.width), type, 1,
              [&](Operands x) {
                return IntegerFormat{to.width}.wrap(
                    to_integer(to, type.format, flush(type.format, x[0], mode.subnormals), mode.rounding));
              });
      }
    }
  }
}

TEST_P(VectorHandlers, ConversionsFromIntegers) {
  for (const FloatType& type : {kSingle, kDouble}) {
    for (const auto& [name, from] : kIntegers) {
      RandomFloats random(type.format, 4);
      std::vector<uint64_t> inputs;
      std::vector<uint64_t> expected;
      for (uint32_t i = 0; i < kCases; ++i) {
        inputs.push_back(from.wrap(random.integer()));
        expected.push_back(from_integer(type.format, from, inputs.back(), Rounding::NearestEven));
      }
      expect_outputs({{type.name},
                      {fmt::format("b{}", from.width)},
                      fmt::format("cvt.rn.{}.{} %d0, %a0;", type.name, name)},
                     inputs, expected);
    }
  }
}

TEST_P(VectorHandlers, ConversionsBetweenFloats) {
  const auto narrowed = [](Format format, uint64_t a) { return convert(format, kF32, a); };
  check("cvt.rn.f16.f32", "f16", kSingle, 1, [&](Operands x) { return narrowed(kF16, x[0]); });
  check("cvt.rn.bf16.f32", "bf16", kSingle, 1, [&](Operands x) { return narrowed(kBf16, x[0]); });
  check("cvt.rn.f16x2.f32", "f16x2", kSingle, 2,
        [&](Operands x) { return narrowed(kF16, x[0]) << 16 | narrowed(kF16, x[1]); });
  check("cvt.rn.bf16x2.f32", "bf16x2", kSingle, 2,
        [&](Operands x) { return narrowed(kBf16, x[0]) << 16 | narrowed(kBf16, x[1]); });
  check("cvt.f32.f16", "f32", kHalves[0], 1, [](Operands x) { return convert(kF32, kF16, x[0]); });
  check("cvt.f32.bf16", "f32", kHalves[1], 1,
        [](Operands x) { return kBf16.is_nan(x[0]) ? x[0] << 16 : convert(kF32, kBf16, x[0]); });
  check("cvt.f64.f32", "f64", kSingle, 1, [](Operands x) { return convert(kF64, kF32, x[0]); });
  check("cvt.ftz.f64.f32", "f64", kSingle, 1,
        [](Operands x) { return convert(kF64, kF32, convert(kF32, kF32, x[0], {.subnormals = kFlush})); });
  check("cvt.rn.f32.f64", "f32", kDouble, 1, [](Operands x) { return convert(kF32, kF64, x[0]); });
  check("cvt.rn.ftz.f32.f64", "f32", kDouble, 1,
        [](Operands x) { return convert(kF32, kF64, x[0], {.subnormals = kFlush}); });
  check("cvt.sat.f32", kSingle, 1, [](Operands x) { return clamp(kF32, x[0], Clamp::Unit); });
  check("cvt.ftz.sat.f32", kSingle, 1,
        [](Operands x) { return clamp(kF32, flush(kF32, x[0], kFlush), Clamp::Unit); });
}

INSTANTIATE_TEST_SUITE_P(Isa, VectorHandlers, testing::ValuesIn(probe::host_vector_isas()),
                         [](const auto& test) { return probe::name_of(test.param); });

}  // namespace
}  // namespace ptxemu::numerics
