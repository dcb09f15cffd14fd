// The floating-point formats of a GPU. A value is its bit pattern, in the low bits of an integer.
#pragma once

#include <cstdint>

namespace ptxemu::numerics {

struct Format {
  int exponent_bits = 0;
  int fraction_bits = 0;
  bool has_infinity = true;  // e4m3 spends its top exponent on numbers, and on one NaN
  bool has_nan = true;       // the formats of six and four bits have only numbers

  constexpr bool operator==(const Format&) const = default;

  constexpr int width() const { return 1 + exponent_bits + fraction_bits; }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  constexpr int min_exponent() const { return 1 - bias(); }

  constexpr uint64_t sign_bit() const { return uint64_t{1} << (width() - 1); }
  constexpr uint64_t quiet_bit() const { return min_normal() >> 1; }
  constexpr uint64_t min_normal() const { return uint64_t{1} << fraction_bits; }
  constexpr uint64_t one() const { return bias() * min_normal(); }
  constexpr uint64_t infinity() const { return sign_bit() - min_normal(); }
  constexpr uint64_t canonical_nan() const { return sign_bit() - 1; }
  constexpr uint64_t max_finite() const {
    return (has_infinity ? infinity() : canonical_nan()) - (has_nan ? 1 : 0);
  }

  constexpr uint64_t sign(bool negative) const { return negative ? sign_bit() : 0; }
  constexpr uint64_t magnitude(uint64_t a) const { return a & (sign_bit() - 1); }

  constexpr bool is_negative(uint64_t a) const { return (a & sign_bit()) != 0; }
  constexpr bool is_zero(uint64_t a) const { return magnitude(a) == 0; }
  constexpr bool is_subnormal(uint64_t a) const { return !is_zero(a) && magnitude(a) < min_normal(); }
  constexpr bool is_finite(uint64_t a) const { return magnitude(a) <= max_finite(); }
  constexpr bool is_infinite(uint64_t a) const { return has_infinity && magnitude(a) == infinity(); }
  constexpr bool is_nan(uint64_t a) const { return !is_finite(a) && !is_infinite(a); }
};

inline constexpr Format kF64{11, 52};
inline constexpr Format kF32{8, 23};
inline constexpr Format kF16{5, 10};
inline constexpr Format kBf16{8, 7};
inline constexpr Format kTf32{8, 10};  // 19 bits; a register holds them at its top
inline constexpr Format kE5m2{5, 2};
inline constexpr Format kE4m3{4, 3, false};
inline constexpr Format kE3m2{3, 2, false, false};
inline constexpr Format kE2m3{2, 3, false, false};
inline constexpr Format kE2m1{2, 1, false, false};
inline constexpr Format kUe8m0{8, 0, false};  // a power of two with no sign; its 0 is 2^-127, not zero

enum class Rounding : uint8_t { NearestEven, NearestAway, TowardZero, Down, Up };

// Flush is PTX's .ftz: subnormal operands and results become zeros of the same sign.
enum class Subnormals : uint8_t { Keep, Flush };

struct Mode {
  Rounding rounding = Rounding::NearestEven;
  Subnormals subnormals = Subnormals::Keep;
};

// An operand as an instruction sees it.
constexpr uint64_t flush(Format format, uint64_t a, Subnormals subnormals) {
  return subnormals == Subnormals::Flush && format.is_subnormal(a) ? a & format.sign_bit() : a;
}

}  // namespace ptxemu::numerics
