// Vector handlers for the forms of cvt that real kernels are full of. The rest falls to conversion.cpp.
#include "emulator/isa/floats.h"
#include "numerics/host_half.h"

namespace ptxemu::isa {
namespace {

namespace host = numerics::host;
using numerics::Format;
using numerics::Mode;
using numerics::Rounding;
using numerics::Subnormals;
using ptx::Type;

// Between integers, only the narrower type matters: the source's low bits are extended as it says.
template <class Cell, class Narrow, class SourceCell>
constexpr Cell resize(SourceCell a) {
  return static_cast<Cell>(static_cast<Narrow>(a));
}

template <class Cell, class SourceCell>
Semantics select_resize(Type narrower) {
  switch (narrower) {
    case Type::S8: return lanewise<resize<Cell, int8_t, SourceCell>>();
    case Type::U8: return lanewise<resize<Cell, uint8_t, SourceCell>>();
    case Type::S16: return lanewise<resize<Cell, int16_t, SourceCell>>();
    case Type::U16: return lanewise<resize<Cell, uint16_t, SourceCell>>();
    case Type::S32: return lanewise<resize<Cell, int32_t, SourceCell>>();
    case Type::U32: return lanewise<resize<Cell, uint32_t, SourceCell>>();
    default: return {};
  }
}

Semantics select_between_integers(Type to, Type from) {
  const unsigned to_bits = ptx::bits_of(to);
  const unsigned from_bits = ptx::bits_of(from);
  if (to_bits == 64)
    return from_bits == 64 ? lanewise<resize<uint64_t, uint64_t, uint64_t>>()
                           : select_resize<uint64_t, uint32_t>(from);
  if (from_bits == 64) return select_resize<uint32_t, uint64_t>(to);
  // Here the result is extended twice: with its sign to 16 bits, then with zeros.
  if (to == Type::U16 && from == Type::S8) return {};
  return select_resize<uint32_t, uint32_t>(from_bits < to_bits ? from : to);
}

Semantics select_from_integer(Selection& selection, Type to, Type from) {
  if (!rounds_to_nearest(selection) || (to != Type::F32 && to != Type::F64)) return {};
  if (to == Type::F32) selection.take("ftz");  // no integer is subnormal
  return for_integer(from, [&]<class Integer> {
    return to == Type::F32 ? lanewise_float<host::from_integer<uint32_t, Integer>>()
                           : lanewise_float<host::from_integer<uint64_t, Integer>>();
  });
}

Semantics select_to_integer(Selection& selection, Type to, Type from) {
  return for_host_float(selection, from, [&]<class Bits, Subnormals kFtz> {
    if (to == Type::S32) {
      return for_rounding(selection, []<Rounding kRounding> {
        return lanewise<host::to_integer<int32_t, Bits, Mode{kRounding, kFtz}>>();
      });
    }
    if (rounding_of(selection) != Rounding::TowardZero) return Semantics{};
    constexpr Mode kCast{Rounding::TowardZero};  // which makes a subnormal 0 anyway
    switch (to) {
      case Type::U32: return lanewise<host::to_integer<uint32_t, Bits, kCast>>();
      case Type::S64: return lanewise<host::to_integer<int64_t, Bits, kCast>>();
      case Type::U64: return lanewise<host::to_integer<uint64_t, Bits, kCast>>();
      default: return Semantics{};
    }
  });
}

Semantics select_within_format(Selection& selection, Type type) {
  return for_host_float(selection, type, [&]<class Bits, Subnormals kFtz> {
    if (rounds_to_integer(selection)) {
      return for_rounding(selection, []<Rounding kRounding> {
        return lanewise_float<host::round_to_integral<Bits, Mode{kRounding, kFtz}>>();
      });
    }
    if (type == Type::F32 && selection.take("sat")) return lanewise_float<host::clamp_to_unit<kFtz>>();
    // With no modifier at all this is a move, which leaves even a signalling NaN alone.
    return kFtz == kKeep ? lanewise_float<resize<Bits, Bits, Bits>>() : Semantics{};
  });
}

template <Format kFormat>
uint32_t to_packed_halves(uint32_t upper, uint32_t lower) {
  return host::f32_to_half<kFormat>(upper) << 16 | host::f32_to_half<kFormat>(lower);
}

template <Format kFormat>
uint32_t to_packed_quarters(uint32_t upper, uint32_t lower) {
  return host::f32_to_quarter<kFormat>(upper) << 8 | host::f32_to_quarter<kFormat>(lower);
}

// An e5m2 is the top of an f16.
template <Format kFormat>
uint32_t quarter_to_half(uint32_t a) {
  if constexpr (kFormat == numerics::kE5m2)
    return host::is_nan_half<numerics::kF16>(a << 8) ? 0x7fff : a << 8 & 0xff00;
  const float number = host::widen_half<numerics::kF16>((a & 0x80) << 8 | (a & 0x7f) << 7) * 256;
  return host::blend<uint32_t>((a & 0x7f) == 0x7f, 0x7fff, host::narrow_to_half<numerics::kF16>(number));
}

template <Format kFormat>
uint32_t from_packed_quarters(uint32_t a) {
  return quarter_to_half<kFormat>(a >> 8) << 16 | quarter_to_half<kFormat>(a);
}

Semantics select_from_f32(Selection& selection, Type to) {
  switch (to) {
    case Type::F64:
      return selection.take("ftz") ? lanewise_float<host::f32_to_f64<kFlush>>()
                                   : lanewise_float<host::f32_to_f64<kKeep>>();
    case Type::F16: return lanewise_float<host::f32_to_half<numerics::kF16>>();
    case Type::Bf16: return lanewise_float<host::f32_to_half<numerics::kBf16>>();
    case Type::F16x2: return lanewise_float<to_packed_halves<numerics::kF16>>();
    case Type::Bf16x2: return lanewise_float<to_packed_halves<numerics::kBf16>>();
    case Type::E4m3x2:
      return selection.take("satfinite") ? lanewise<to_packed_quarters<numerics::kE4m3>>() : Semantics{};
    case Type::E5m2x2:
      return selection.take("satfinite") ? lanewise<to_packed_quarters<numerics::kE5m2>>() : Semantics{};
    default: return {};
  }
}

Semantics select_to_f32(Selection& selection, Type from) {
  switch (from) {
    case Type::F64:
      return selection.take("ftz") ? lanewise_float<host::f64_to_f32<Mode{.subnormals = kFlush}>>()
                                   : lanewise_float<host::f64_to_f32<Mode{}>>();
    case Type::F16: return lanewise_float<host::f16_to_f32>();
    case Type::Bf16: return lanewise_float<host::bf16_to_f32>();
    default: return {};
  }
}

Semantics select_cvt(Selection& selection) {
  const Type to = selection.type(0);
  const Type from = selection.type(1);
  if (!ptx::is_float(to))
    return ptx::is_float(from) ? select_to_integer(selection, to, from) : select_between_integers(to, from);
  if (!ptx::is_float(from)) return select_from_integer(selection, to, from);
  if (to == from) return select_within_format(selection, to);
  if (!rounds_to_nearest(selection) || rounds_to_integer(selection)) return {};
  if (from == Type::F32) return select_from_f32(selection, to);
  if (to == Type::F16x2 && from == Type::E4m3x2)
    return lanewise_float<from_packed_quarters<numerics::kE4m3>>();
  if (to == Type::F16x2 && from == Type::E5m2x2)
    return lanewise_float<from_packed_quarters<numerics::kE5m2>>();
  return to == Type::F32 ? select_to_f32(selection, from) : Semantics{};
}

constexpr Row kRows[] = {{Opcode::Cvt, select_cvt}, {Opcode::CvtInt, select_cvt}};

}  // namespace

Family conversion_vector_family() { return kRows; }

}  // namespace ptxemu::isa
