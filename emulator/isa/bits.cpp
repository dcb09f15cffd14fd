// PTX ISA, "Logic and Shift Instructions", and the integer instructions that work on bits and bytes.
#include <algorithm>
#include <bit>

#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "support/bits.h"

namespace ptxemu::isa {
namespace {

using ptx::Type;

template <class T>
constexpr uint32_t kBits = sizeof(T) * 8;

template <class C>
constexpr C bit_and(C a, C b) {
  return a & b;
}
template <class C>
constexpr C bit_or(C a, C b) {
  return a | b;
}
template <class C>
constexpr C bit_xor(C a, C b) {
  return a ^ b;
}
template <class C>
constexpr C bit_not(C a) {
  return ~a;
}
template <class T>
constexpr uint64_t cnot(T a) {
  return a == 0 ? 1 : 0;
}
template <class C>
constexpr uint32_t popc(C a) {
  return std::popcount(a);
}
template <class C>
constexpr uint32_t clz(C a) {
  return std::countl_zero(a);
}

// A predicate is already a vector of 32 bits.
template <auto Function>
struct OnPredicates {
  template <VectorIsa = VectorIsa::Baseline>
  static LaneMask of_all(const Warp& warp, const Op& op) {
    const auto mask = [&](unsigned index) { return warp.at<LaneMask>(op.slots[index]).bits; };
    if constexpr (std::is_invocable_v<decltype(Function), uint32_t>) {
      return {Function(mask(1))};
    } else {
      return {Function(mask(1), mask(2))};
    }
  }
  static bool of_one(const Warp& warp, const Op& op, unsigned lane) { return of_all(warp, op).has(lane); }
};

constexpr uint32_t lop3(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
#pragma GCC unroll 8
  for (unsigned row = 0; row < 8; ++row) {
    const uint32_t match = ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    result |= match & (0U - (table >> row & 1));
  }
  return result;
}

constexpr std::pair<uint32_t, bool> lop3_test(bool use_or, uint32_t a, uint32_t b, uint32_t c, uint32_t table,
                                              bool q) {
  const uint32_t result = lop3(a, b, c, table);
  return {result, use_or ? result != 0 || q : result != 0 && q};
}

// An oversized count shifts every bit out. The host would wrap it.
template <class C>
constexpr C shl(C a, uint32_t count) {
  return a << C{count} % kBits<C> & (C{0} - (count < kBits<C>));
}

template <class T>
constexpr CellOf<T> shr(T a, uint32_t count) {
  using C = CellOf<T>;
  if constexpr (std::is_signed_v<T>) return std::make_signed_t<C>{a} >> C{std::min(count, kBits<C> - 1)};
  return to_cell(a) >> C{count} % kBits<C> & (C{0} - (count < kBits<C>));
}

template <bool kLeft, bool kClamp>
constexpr uint32_t shf(uint32_t low, uint32_t high, uint32_t count) {
  const uint32_t n = kClamp ? std::min(count, 32U) : count % 32;
  return kLeft ? shl(high, n) | shr(low, 32 - n) : shl(high, 32 - n) | shr(low, n);
}

template <class T>
constexpr uint32_t bfind(bool shift_amount, T a) {
  const auto bits = static_cast<std::make_unsigned_t<T>>(a < T{0} ? ~a : a);
  if (bits == 0) return UINT32_MAX;
  return shift_amount ? std::countl_zero(bits) : std::bit_width(bits) - 1;
}

constexpr uint32_t fns(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : UINT32_MAX;
  int64_t wanted = offset < 0 ? -int64_t{offset} : offset;
  for (uint32_t position = base; position < 32; position += offset < 0 ? -1 : 1) {
    if ((mask >> position & 1) != 0 && --wanted == 0) return position;
  }
  return UINT32_MAX;
}

template <class C>
constexpr C field_mask(uint32_t length) {
  return ~shl(~C{0}, length);
}

template <class T>
constexpr CellOf<T> bfe(T a, uint32_t position, uint32_t length) {
  using C = CellOf<T>;
  const C mask = field_mask<C>(length & 0xff);
  const C field = shr(a, position & 0xff);
  if constexpr (std::is_unsigned_v<T>) return field & mask;
  const C sign = mask & ~(mask >> 1);
  return ((field & mask) ^ sign) - sign;
}

template <class C>
constexpr C bfi(C field, C into, uint32_t position, uint32_t length) {
  const C mask = shl(field_mask<C>(length & 0xff), position & 0xff);
  return (into & ~mask) | (shl(field, position & 0xff) & mask);
}

template <class T>
constexpr uint32_t szext(bool clamp, T a, uint32_t width) {
  return bfe(a, 0, clamp ? std::min(width, 32U) : width % 32);
}

constexpr uint32_t bmsk(bool clamp, uint32_t position, uint32_t length) {
  return clamp ? shl(field_mask<uint32_t>(length), position)
               : shl(field_mask<uint32_t>(length % 32), position % 32);
}

constexpr uint32_t prmt(uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t result = 0;
#pragma GCC unroll 4
  for (unsigned i = 0; i < 4; ++i) {
    const uint32_t selector = selectors >> 4 * i;
    const uint32_t byte = ((selector & 4) != 0 ? high : low) >> (selector & 3) * 8 & 0xff;
    result |= ((selector & 8) != 0 ? (0U - (byte >> 7)) & 0xff : byte) << 8 * i;
  }
  return result;
}

enum class Permutation : uint8_t {
  Forward,
  Backward,
  Replicate8,
  EdgeClampLeft,
  EdgeClampRight,
  Replicate16
};

constexpr uint32_t prmt_named(Permutation permutation, uint32_t low, uint32_t high, uint32_t choice) {
  const auto source_of = [c = choice & 3, permutation](uint32_t i) {
    switch (permutation) {
      case Permutation::Forward: return c + i;
      case Permutation::Backward: return (c - i) & 7;
      case Permutation::Replicate8: return c;
      case Permutation::EdgeClampLeft: return std::max(c, i);
      case Permutation::EdgeClampRight: return std::min(c, i);
      default: return (c & 1) * 2 + (i & 1);
    }
  };
  return prmt(low, high, source_of(0) | source_of(1) << 4 | source_of(2) << 8 | source_of(3) << 12);
}

// ---- Selectors ----

template <auto Of32, auto Of64>
Semantics select_logic(Selection& selection) {
  if (selection.type() == Type::Pred) return Predicate<OnPredicates<Of32>>::semantics();
  return ptx::bits_of(selection.type()) == 64 ? lanewise<Of64>() : lanewise<Of32>();
}

template <auto Of32, auto Of64>
Semantics select_rare(Selection& selection) {
  return ptx::bits_of(selection.type()) == 64 ? per_lane<Of64>() : per_lane<Of32>();
}

Semantics select_cnot(Selection& selection) {
  return for_integer(selection.type(), []<class T> { return per_lane<cnot<T>>(); });
}

Semantics select_lop3(Selection& selection) {
  const int combine = selection.take_one_of({"and", "or"});
  return combine < 0 ? lanewise<lop3>() : per_lane<lop3_test>(combine == 1);
}

Semantics select_shr(Selection& selection) {
  return for_integer(selection.type(), []<class T> { return lanewise<shr<T>>(); });
}

Semantics select_shf(Selection& selection) {
  const bool left = selection.take_one_of({"l", "r"}) == 0;
  if (selection.take_one_of({"clamp", "wrap"}) == 0)
    return left ? lanewise<shf<true, true>>() : lanewise<shf<false, true>>();
  return left ? lanewise<shf<true, false>>() : lanewise<shf<false, false>>();
}

Semantics select_bfind(Selection& selection) {
  return for_integer(selection.type(),
                     [&]<class T> { return per_lane<bfind<T>>(selection.take("shiftamt")); });
}

Semantics select_bfe(Selection& selection) {
  if (selection.type() == Type::U32) return lanewise<bfe<uint32_t>>();
  if (selection.type() == Type::S32) return lanewise<bfe<int32_t>>();
  return selection.type() == Type::U64 ? per_lane<bfe<uint64_t>>() : per_lane<bfe<int64_t>>();
}

Semantics select_szext(Selection& selection) {
  const bool clamp = selection.take_one_of({"clamp", "wrap"}) == 0;
  return selection.type() == Type::S32 ? per_lane<szext<int32_t>>(clamp) : per_lane<szext<uint32_t>>(clamp);
}

Semantics select_prmt(Selection& selection) {
  const int named = selection.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return named < 0 ? lanewise<prmt>() : per_lane<prmt_named>(static_cast<Permutation>(named));
}

constexpr Row kRows[] = {
    {Opcode::And, select_logic<bit_and<uint32_t>, bit_and<uint64_t>>},
    {Opcode::Or, select_logic<bit_or<uint32_t>, bit_or<uint64_t>>},
    {Opcode::Xor, select_logic<bit_xor<uint32_t>, bit_xor<uint64_t>>},
    {Opcode::Not, select_logic<bit_not<uint32_t>, bit_not<uint64_t>>},
    {Opcode::Cnot, select_cnot},
    {Opcode::Lop3, select_lop3},
    {Opcode::Lop3Test, select_lop3},
    {Opcode::Shl, select_logic<shl<uint32_t>, shl<uint64_t>>},
    {Opcode::Shr, select_shr},
    {Opcode::Shf, select_shf},
    {Opcode::Popc,
     [](Selection& selection) {
       return for_cell(selection.type(), []<class C> { return lanewise<popc<C>>(); });
     }},
    {Opcode::Clz, select_rare<clz<uint32_t>, clz<uint64_t>>},
    {Opcode::Brev, select_rare<reverse_bits<uint32_t>, reverse_bits<uint64_t>>},
    {Opcode::Bfind, select_bfind},
    {Opcode::Fns, [](Selection&) { return per_lane<fns>(); }},
    {Opcode::Bfe, select_bfe},
    {Opcode::Bfi,
     [](Selection& selection) {
       return selection.type() == Type::B32 ? lanewise<bfi<uint32_t>>() : per_lane<bfi<uint64_t>>();
     }},
    {Opcode::Szext, select_szext},
    {Opcode::Bmsk,
     [](Selection& selection) {
       return per_lane<bmsk>(selection.take_one_of({"clamp", "wrap"}) == 0);
     }},
    {Opcode::Prmt, select_prmt},
};

}  // namespace

Family bit_family() { return kRows; }

}  // namespace ptxemu::isa
