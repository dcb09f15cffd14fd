// PTX ISA, "Integer Arithmetic Instructions" and "Extended-Precision Integer Arithmetic Instructions".
#include <algorithm>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "support/bits.h"

namespace ptxemu::isa {
namespace {

using ptx::Type;
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

template <class T>
constexpr unsigned kBits = sizeof(T) * 8;

template <class T, class Signed, class Unsigned>
using BySign = std::conditional_t<std::is_signed_v<T>, Signed, Unsigned>;
template <class T>
using Wide = std::conditional_t<
    sizeof(T) == 2, BySign<T, int32_t, uint32_t>,
    std::conditional_t<sizeof(T) == 4, BySign<T, int64_t, uint64_t>, BySign<T, Int128, Uint128>>>;

template <class C>
constexpr C add(C a, C b) {
  return a + b;
}
template <class C>
constexpr C sub(C a, C b) {
  return a - b;
}
template <class C>
constexpr C neg(C a) {
  return C{0} - a;
}
template <class C>
constexpr C mul_lo(C a, C b) {
  return a * b;
}
template <class C>
constexpr C mad_lo(C a, C b, C c) {
  return a * b + c;
}
template <class T>
constexpr Wide<T> mul_wide(T a, T b) {
  return Wide<T>{a} * b;
}
template <class T>
constexpr T mul_hi(T a, T b) {
  return static_cast<T>(mul_wide(a, b) >> kBits<T>);
}
template <class T>
constexpr CellOf<T> mad_hi(T a, T b, CellOf<T> c) {
  return to_cell(mul_hi(a, b)) + c;
}
template <class T>
constexpr CellOf<Wide<T>> mad_wide(T a, T b, CellOf<Wide<T>> c) {
  return to_cell(mul_wide(a, b)) + c;
}
template <class T>
constexpr T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T max(T a, T b) {
  return b > a ? b : a;
}
template <class T>
constexpr CellOf<T> abs(T a) {
  return a < T{0} ? neg(to_cell(a)) : to_cell(a);
}
template <class T>
constexpr CellOf<T> sad(T a, T b, CellOf<T> c) {
  return to_cell(max(a, b)) - to_cell(min(a, b)) + c;
}

// An H100 gives all ones for a division by zero, and wraps MIN / -1. The host would trap on both.
template <class T>
constexpr T div(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? static_cast<T>(neg(to_cell(a))) : a / b;
}

template <class T>
constexpr T rem(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
}

// No host has a vector integer division, but a double holds any 32-bit quotient closely enough.
template <class T>
constexpr uint32_t div_32(T a, T b) {
  const auto widen = [](uint32_t x) { return static_cast<int32_t>(x ^ 0x8000'0000) + 0x1p31; };
  const uint32_t dividend = abs(a);
  const uint32_t divisor = abs(b);
  const uint32_t trivial = 0U - (divisor <= 1);  // the only quotients that do not fit an int32_t
  const auto small = static_cast<int32_t>(widen(dividend) / widen(divisor | (trivial & 2)));
  const uint32_t quotient = (dividend & trivial) | (static_cast<uint32_t>(small) & ~trivial);
  const uint32_t negate = 0U - ((a < T{0}) != (b < T{0}));
  return ((quotient ^ negate) - negate) | (0U - (b == 0));
}

template <class T>
constexpr uint32_t rem_32(T a, T b) {
  return (to_cell(a) - div_32(a, b) * to_cell(b)) | (0U - (b == 0));
}

constexpr int32_t saturate(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}
constexpr int32_t add_sat(int32_t a, int32_t b) { return saturate(int64_t{a} + b); }
constexpr int32_t sub_sat(int32_t a, int32_t b) { return saturate(int64_t{a} - b); }
constexpr int32_t mad_hi_sat(int32_t a, int32_t b, int32_t c) { return add_sat(mul_hi(a, b), c); }

template <class T, T (*Function)(T, T)>
constexpr T relu(T a, T b) {
  return max(Function(a, b), T{0});
}

template <class T, auto Function>
constexpr uint32_t on_halves(uint32_t a, uint32_t b) {
  const auto half = [&](unsigned shift) {
    return uint32_t{static_cast<uint16_t>(Function(static_cast<T>(a >> shift), static_cast<T>(b >> shift)))}
           << shift;
  };
  return half(0) | half(16);
}

struct Mul24 {
  bool is_signed, high, saturate;
};

constexpr uint32_t mad24(Mul24 mode, uint32_t a, uint32_t b, uint32_t c) {
  const auto narrow = [&](uint32_t x) {
    return mode.is_signed ? sign_extend(x, 24) : int64_t{x & 0xff'ffff};
  };
  const auto product = static_cast<uint32_t>(narrow(a) * narrow(b) >> (mode.high ? 16 : 0));
  return mode.saturate ? add_sat(static_cast<int32_t>(product), static_cast<int32_t>(c)) : product + c;
}

template <class A, class B, unsigned kFirstByte>
constexpr uint32_t dot_product(uint32_t a, uint32_t b, uint32_t c) {
  for (unsigned i = 0; i < 4 / sizeof(A); ++i) {
    c += static_cast<A>(a >> i * kBits<A>) * static_cast<B>(b >> (kFirstByte + i) * 8);
  }
  return c;
}

// The carry flag is a predicate, which lowering adds as the last source and the last result.
template <class C>
constexpr std::pair<C, bool> add_carry(C a, C b, bool carry) {
  const C sum = a + b + carry;
  return {sum, carry ? sum <= a : sum < a};
}

// The manual says that a subtraction sets the flag on a borrow. A device adds the complement instead, so the
// flag is set if there is none. Only an addition that follows can tell, and nvcc's 128-bit division has one.
template <class C>
constexpr std::pair<C, bool> sub_carry(C a, C b, bool carry) {
  return add_carry<C>(a, ~b, carry);
}

template <class C>
constexpr std::pair<C, bool> sub_first(C a, C b) {
  return sub_carry(a, b, true);
}

template <class T>
constexpr std::pair<CellOf<T>, bool> mad_carry(bool high, T a, T b, CellOf<T> c, bool carry) {
  return add_carry(high ? to_cell(mul_hi(a, b)) : to_cell(a) * to_cell(b), c, carry);
}

// ---- Selectors ----

Semantics select_add_carry(Selection& selection) {
  selection.take("cc");
  return for_cell(selection.type(), []<class C> { return per_lane<add_carry<C>>(); });
}

Semantics select_sub_carry(Selection& selection) {
  selection.take("cc");
  return for_cell(selection.type(), []<class C> { return per_lane<sub_carry<C>>(); });
}

Semantics select_mad_carry(Selection& selection) {
  selection.take("cc");
  const bool high = selection.take_one_of({"lo", "hi"}) == 1;
  return for_integer(selection.type(), [&]<class T> { return per_lane<mad_carry<T>>(high); });
}

Semantics select_add(Selection& selection) {
  if (selection.take("cc")) return select_add_carry(selection);
  if (selection.type() == Type::S32 && selection.take("sat")) return per_lane<add_sat>();
  if (selection.type() == Type::U16x2 || selection.type() == Type::S16x2)
    return per_lane<on_halves<uint16_t, add<uint32_t>>>();
  return for_cell(selection.type(), []<class C> { return lanewise<add<C>>(); });
}

Semantics select_sub(Selection& selection) {
  if (selection.take("cc"))
    return for_cell(selection.type(), []<class C> { return per_lane<sub_first<C>>(); });
  if (selection.type() == Type::S32 && selection.take("sat")) return per_lane<sub_sat>();
  return for_cell(selection.type(), []<class C> { return lanewise<sub<C>>(); });
}

Semantics select_mul(Selection& selection) {
  if (selection.take("lo")) return for_cell(selection.type(), []<class C> { return lanewise<mul_lo<C>>(); });
  const bool wide = selection.take_one_of({"hi", "wide"}) == 1;
  return for_integer(selection.type(), [&]<class T> {
    if constexpr (sizeof(T) == 8) {
      return wide ? Semantics{} : per_lane<mul_hi<T>>();
    } else {
      return wide ? lanewise<mul_wide<T>>() : lanewise<mul_hi<T>>();
    }
  });
}

Semantics select_mad(Selection& selection) {
  if (selection.take("cc")) return select_mad_carry(selection);
  if (selection.take("lo")) return for_cell(selection.type(), []<class C> { return lanewise<mad_lo<C>>(); });
  const bool wide = selection.take_one_of({"hi", "wide"}) == 1;
  if (!wide && selection.type() == Type::S32 && selection.take("sat")) return per_lane<mad_hi_sat>();
  return for_integer(selection.type(), [&]<class T> {
    if constexpr (sizeof(T) == 8) {
      return wide ? Semantics{} : per_lane<mad_hi<T>>();
    } else {
      return wide ? lanewise<mad_wide<T>>() : per_lane<mad_hi<T>>();
    }
  });
}

Semantics select_mul24(Selection& selection) {
  return per_lane<mad24>(
      Mul24{selection.type() == Type::S32, selection.take_one_of({"lo", "hi"}) == 1, selection.take("sat")});
}

template <bool kRemainder>
Semantics select_division(Selection& selection) {
  return for_integer(selection.type(), []<class T> {
    if constexpr (sizeof(T) == 4) {
      return lanewise < kRemainder ? rem_32<T> : div_32 < T >> ();
    } else {
      return per_lane < kRemainder ? rem<T> : div < T >> ();
    }
  });
}

template <bool kMax>
Semantics select_extreme(Selection& selection) {
  constexpr auto kOf16 = kMax ? max<int16_t> : min<int16_t>;
  if (selection.type() == Type::U16x2)
    return per_lane<on_halves<uint16_t, kMax ? max<uint16_t> : min<uint16_t>>>();
  if (selection.type() == Type::S16x2) {
    return selection.take("relu") ? per_lane<on_halves<int16_t, relu<int16_t, kOf16>>>()
                                  : per_lane<on_halves<int16_t, kOf16>>();
  }
  if (selection.type() == Type::S32 && selection.take("relu"))
    return per_lane<relu<int32_t, kMax ? max<int32_t> : min<int32_t>>>();
  return for_integer(selection.type(), []<class T> { return lanewise < kMax ? max<T> : min < T >> (); });
}

template <class SignedA, unsigned kFirstByte>
Semantics select_dot_product(const Selection& selection) {
  const auto with_a = [&]<class A> {
    return selection.type(1) == Type::S32 ? lanewise<dot_product<A, int8_t, kFirstByte>>()
                                          : lanewise<dot_product<A, uint8_t, kFirstByte>>();
  };
  return selection.type(0) == Type::S32 ? with_a.template operator()<SignedA>()
                                        : with_a.template operator()<std::make_unsigned_t<SignedA>>();
}

Semantics select_dp2a(Selection& selection) {
  return selection.take_one_of({"lo", "hi"}) == 1 ? select_dot_product<int16_t, 2>(selection)
                                                  : select_dot_product<int16_t, 0>(selection);
}

Semantics select_abs(Selection& selection) {
  return for_integer(selection.type(), []<class T> {
    if constexpr (std::is_signed_v<T>) return lanewise<abs<T>>();
    return Semantics{};
  });
}

Semantics select_neg(Selection& selection) {
  return for_cell(selection.type(), []<class C> { return lanewise<neg<C>>(); });
}

Semantics select_sad(Selection& selection) {
  return for_integer(selection.type(), []<class T> { return per_lane<sad<T>>(); });
}

constexpr Row kRows[] = {
    {Opcode::Add, select_add},
    {Opcode::Addc, select_add_carry},
    {Opcode::Sub, select_sub},
    {Opcode::Subc, select_sub_carry},
    {Opcode::Mul, select_mul},
    {Opcode::Mad, select_mad},
    {Opcode::Madc, select_mad_carry},
    {Opcode::Mul24, select_mul24},
    {Opcode::Mad24, select_mul24},
    {Opcode::Div, select_division<false>},
    {Opcode::Rem, select_division<true>},
    {Opcode::Min, select_extreme<false>},
    {Opcode::Max, select_extreme<true>},
    {Opcode::Abs, select_abs},
    {Opcode::Neg, select_neg},
    {Opcode::Sad, select_sad},
    {Opcode::Dp4a, [](Selection& selection) { return select_dot_product<int8_t, 0>(selection); }},
    {Opcode::Dp2a, select_dp2a},
};

}  // namespace

Family integer_family() { return kRows; }

}  // namespace ptxemu::isa
