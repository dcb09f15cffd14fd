// The IEEE 754 operations against LLVM's APFloat, in every format and rounding that both have. Which
// NaN a result is belongs to the device, and tests/isa checks that.
#include <gtest/gtest.h>
#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>

#include "numerics/arithmetic.h"
#include "numerics/compare.h"
#include "numerics/convert.h"
#include "tests/numerics/random_floats.h"

namespace ptxemu::numerics {
namespace {

using llvm::APFloat;

constexpr int kCases = 20'000;

struct NamedFormat {
  const char* name;
  Format format;
  const llvm::fltSemantics& (*semantics)();
};

struct NamedRounding {
  const char* name;
  Rounding rounding;
  llvm::RoundingMode llvm;
};

constexpr NamedFormat kFormats[] = {{"f16", kF16, APFloat::IEEEhalf},
                                    {"bf16", kBf16, APFloat::BFloat},
                                    {"f32", kF32, APFloat::IEEEsingle},
                                    {"f64", kF64, APFloat::IEEEdouble}};
constexpr NamedRounding kRoundings[] = {{"rn", Rounding::NearestEven, APFloat::rmNearestTiesToEven},
                                        {"rna", Rounding::NearestAway, APFloat::rmNearestTiesToAway},
                                        {"rz", Rounding::TowardZero, APFloat::rmTowardZero},
                                        {"rm", Rounding::Down, APFloat::rmTowardNegative},
                                        {"rp", Rounding::Up, APFloat::rmTowardPositive}};
constexpr IntegerFormat kIntegers[] = {{8, true},  {8, false},  {16, true}, {16, false},
                                       {32, true}, {32, false}, {64, true}, {64, false}};

APFloat oracle_of(const NamedFormat& format, uint64_t bits) {
  return {format.semantics(), llvm::APInt(format.format.width(), bits)};
}

APFloat converted(APFloat value, const llvm::fltSemantics& to,
                  llvm::RoundingMode rounding = APFloat::rmNearestTiesToEven) {
  bool inexact = false;
  value.convert(to, rounding, &inexact);
  return value;
}

// By way of quad, which holds every format exactly: APFloat 14 misrounds some subnormals directly.
APFloat quad(const APFloat& value) { return converted(value, APFloat::IEEEquad()); }

testing::AssertionResult same(Format format, uint64_t got, const APFloat& expected) {
  const uint64_t bits = expected.bitcastToAPInt().getZExtValue();
  if (expected.isNaN() ? format.is_nan(got) : got == bits) return testing::AssertionSuccess();
  return testing::AssertionFailure() << std::hex << got << " should be " << bits;
}

class AgainstApFloat : public testing::TestWithParam<std::tuple<NamedFormat, NamedRounding>> {
 protected:
  APFloat oracle(uint64_t bits) const { return oracle_of(named, bits); }

  template <class Ours, class Theirs>
  void check_binary(Ours ours, Theirs theirs) {
    for (int i = 0; i < kCases; ++i) {
      const uint64_t a = random.any();
      const uint64_t b = random.near(a);
      APFloat expected = oracle(a);
      (expected.*theirs)(oracle(b), llvm_rounding);
      ASSERT_TRUE(same(format, ours(format, a, b, mode), expected)) << std::hex << a << " " << b;
    }
  }

  const NamedFormat named = std::get<0>(GetParam());
  const Format format = named.format;
  const Mode mode{std::get<1>(GetParam()).rounding};
  const llvm::RoundingMode llvm_rounding = std::get<1>(GetParam()).llvm;
  RandomFloats random{format, 1};
};

TEST_P(AgainstApFloat, Add) { check_binary(add, &APFloat::add); }
TEST_P(AgainstApFloat, Sub) { check_binary(sub, &APFloat::subtract); }
TEST_P(AgainstApFloat, Mul) { check_binary(mul, &APFloat::multiply); }
TEST_P(AgainstApFloat, Div) { check_binary(div, &APFloat::divide); }

TEST_P(AgainstApFloat, Fma) {
  for (int i = 0; i < kCases; ++i) {
    const uint64_t a = random.any();
    const uint64_t b = random.any();
    const uint64_t c = random.near(mul(format, a, b));
    // The product is exact in quad. An inexact sum is made odd there, so that it rounds only once.
    APFloat sum = quad(oracle(a)) * quad(oracle(b));
    APFloat cut = sum;
    if (sum.add(quad(oracle(c)), llvm_rounding) == APFloat::opInexact) {
      cut.add(quad(oracle(c)), APFloat::rmTowardZero);
      sum = APFloat(APFloat::IEEEquad(), cut.bitcastToAPInt() | 1);
    }
    ASSERT_TRUE(same(format, fma(format, a, b, c, mode), converted(sum, named.semantics(), llvm_rounding)))
        << std::hex << a << " " << b << " " << c;
  }
}

// APFloat has no square root, but squares are exact in quad: they tell which side of a root a number is.
TEST_P(AgainstApFloat, Sqrt) {
  for (int i = 0; i < kCases; ++i) {
    const uint64_t a = format.magnitude(random.any());
    if (!format.is_finite(a) || a == 0) continue;
    const uint64_t root = sqrt(format, a, mode);
    const APFloat operand = quad(oracle(a));
    const auto square_between = [&](uint64_t x, uint64_t y) {
      const APFloat middle = scalbn(quad(oracle(x)) + quad(oracle(y)), -1, llvm_rounding);
      return middle * middle;
    };
    const auto square = [&](uint64_t x) { return square_between(x, x); };
    bool right = square_between(root - 1, root) < operand && operand < square_between(root, root + 1);
    if (mode.rounding == Rounding::Up) right = square(root - 1) < operand && operand <= square(root);
    if (mode.rounding == Rounding::Down || mode.rounding == Rounding::TowardZero) {
      right = square(root) <= operand && operand < square(root + 1);
    }
    ASSERT_TRUE(right) << std::hex << a << " gives " << root;
  }
}

TEST_P(AgainstApFloat, RoundToIntegral) {
  for (int i = 0; i < kCases; ++i) {
    const uint64_t a = random.any();
    APFloat expected = oracle(a);
    expected.roundToIntegral(llvm_rounding);
    ASSERT_TRUE(same(format, round_to_integral(format, a, mode), expected)) << std::hex << a;
  }
}

TEST_P(AgainstApFloat, Convert) {
  for (int i = 0; i < kCases; ++i) {
    const uint64_t a = random.any();
    const NamedFormat& to = kFormats[i % std::size(kFormats)];
    const APFloat expected = converted(quad(oracle(a)), to.semantics(), llvm_rounding);
    ASSERT_TRUE(same(to.format, convert(to.format, format, a, mode), expected))
        << std::hex << a << " to " << to.name;
  }
}

TEST_P(AgainstApFloat, ToInteger) {
  for (int i = 0; i < kCases; ++i) {
    const uint64_t a = random.any();
    if (format.is_nan(a)) continue;
    const IntegerFormat to = kIntegers[i % std::size(kIntegers)];
    llvm::APSInt expected(to.width, !to.is_signed);
    bool exact = false;
    oracle(a).convertToInteger(expected, llvm_rounding, &exact);
    ASSERT_EQ(to_integer(to, format, a, mode.rounding), expected.extOrTrunc(64).getZExtValue())
        << std::hex << a;
  }
}

TEST_P(AgainstApFloat, FromInteger) {
  for (int i = 0; i < kCases; ++i) {
    const IntegerFormat from = kIntegers[i % std::size(kIntegers)];
    const uint64_t a = from.wrap(random.integer());
    APFloat expected(named.semantics());
    expected.convertFromAPInt(llvm::APInt(64, a), from.is_signed, llvm_rounding);
    ASSERT_TRUE(same(format, from_integer(format, from, a, mode.rounding), expected)) << std::hex << a;
  }
}

INSTANTIATE_TEST_SUITE_P(Numerics, AgainstApFloat,
                         testing::Combine(testing::ValuesIn(kFormats), testing::ValuesIn(kRoundings)),
                         [](const auto& test) {
                           return std::string(std::get<0>(test.param).name) + "_" +
                                  std::get<1>(test.param).name;
                         });

TEST(OrderAgainstApFloat, CompareMinAndMax) {
  constexpr Order kOrderOf[] = {Order::Less, Order::Equal, Order::Greater, Order::Unordered};
  for (const NamedFormat& named : kFormats) {
    const Format format = named.format;
    RandomFloats random(format, 2);
    for (int i = 0; i < kCases; ++i) {
      const uint64_t a = random.any();
      const uint64_t b = random.near(a);
      const APFloat x = oracle_of(named, a);
      const APFloat y = oracle_of(named, b);
      ASSERT_EQ(compare(format, a, b), kOrderOf[x.compare(y)]) << std::hex << a << " " << b;
      ASSERT_TRUE(same(format, min(format, a, b, {.nan_wins = true}), llvm::minimum(x, y)))
          << std::hex << a << " " << b;
      ASSERT_TRUE(same(format, max(format, a, b, {.nan_wins = true}), llvm::maximum(x, y)))
          << std::hex << a << " " << b;
    }
  }
}

}  // namespace
}  // namespace ptxemu::numerics
