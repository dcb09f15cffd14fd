// PTX ISA, "Data Movement and Conversion Instructions: cvt" and "cvt.pack": every form, a lane at a
// time. The common forms have vector handlers too, in conversion_vectors.cpp.
#include "emulator/isa/floats.h"
#include "numerics/convert.h"

namespace ptxemu::isa {
namespace {

using numerics::Clamp;
using numerics::Format;
using numerics::IntegerFormat;
using numerics::Rounding;
using numerics::Subnormals;
using ptx::Type;

// An IntegerFormat that fits in an op's mode.
struct IntegerType {
  uint8_t width;
  bool is_signed;

  static std::optional<IntegerType> of(Type type) {
    if (type == Type::None || ptx::is_float(type) || ptx::element_of(type) != type) return {};
    return IntegerType{static_cast<uint8_t>(ptx::bits_of(type)), ptx::is_signed(type)};
  }
  IntegerFormat format() const { return {width, is_signed}; }
};

struct BetweenIntegers {
  IntegerType to;
  IntegerType from;
  bool saturates;
};

uint64_t between_integers(BetweenIntegers how, uint64_t a) {
  const IntegerFormat to = how.to.format();
  const IntegerFormat from = how.from.format();
  return how.saturates ? numerics::saturate_integer(to, from, from.wrap(a)) : to.wrap(from.wrap(a));
}

struct ToInteger {
  IntegerType to;
  FloatType from;
  numerics::Mode mode;
};

uint64_t to_integer(ToInteger how, uint64_t a) {
  const Format from = how.from.format();
  const uint64_t operand = numerics::flush(from, how.from.element(a, 0), how.mode.subnormals);
  return numerics::to_integer(how.to.format(), from, operand, how.mode.rounding);
}

struct FromInteger {
  FloatType to;
  IntegerType from;
  Rounding rounding;
  Clamp clamp;
};

uint64_t from_integer(FromInteger how, uint64_t a) {
  const Format to = how.to.format();
  const IntegerFormat from = how.from.format();
  return numerics::clamp(to, numerics::from_integer(to, from, from.wrap(a), how.rounding), how.clamp);
}

struct BetweenFloats {
  FloatType to;
  FloatType from;
  numerics::Mode mode;
  Clamp clamp;
  bool integral : 1;
  bool satfinite : 1;
};

uint64_t convert_element(const BetweenFloats& how, uint64_t a) {
  const Format to = how.to.format();
  const Format from = how.from.format();
  const Subnormals subnormals = how.mode.subnormals;
  // These are no arithmetic on a device, so they leave even a signalling NaN as it is.
  const bool only_moves = to == from ? to.width() >= 32 : to == numerics::kF32 && from == numerics::kBf16;
  if (only_moves && subnormals == kKeep && !how.integral && how.clamp == Clamp::None) {
    return a << (to.width() - from.width());
  }
  // .ftz is about f32 alone, and an H100 ignores it on the way to f16. It also makes a NaN canonical.
  if (subnormals == kFlush && from == numerics::kF32 && to != numerics::kF16) {
    a = from.is_nan(a) ? from.canonical_nan() : numerics::flush(from, a, kFlush);
  }
  const numerics::Mode mode{how.mode.rounding, to == numerics::kF32 ? subnormals : kKeep};
  uint64_t result =
      how.integral ? numerics::round_to_integral(to, a, mode) : numerics::convert(to, from, a, mode);
  if (how.satfinite) result = numerics::saturate_finite(to, result);
  return numerics::clamp(to, result, how.clamp);
}

// Two sources fill a packed result from the top, and a packed source fills it element by element.
uint64_t between_floats(BetweenFloats how, uint64_t a, uint64_t b) {
  if (how.to.count() == 1) return convert_element(how, how.from.element(a, 0));
  const bool packed_source = how.from.count() == 2;
  const uint64_t upper = how.from.element(a, packed_source ? 1 : 0);
  const uint64_t lower = how.from.element(packed_source ? a : b, 0);
  return convert_element(how, upper) << how.to.element_bits() | convert_element(how, lower);
}

// .rna is no conversion in hardware: ptxas adds half a unit to a finite number and masks the rest off.
// So a NaN keeps the top of its payload, and .satfinite takes a unit off it as it does off infinity.
uint32_t to_tf32(BetweenFloats how, uint32_t a) {
  constexpr int kPadding = numerics::kF32.width() - numerics::kTf32.width();
  if (how.mode.rounding != Rounding::NearestAway || !numerics::kF32.is_nan(a))
    return convert_element(how, a) << kPadding;
  return ((a >> kPadding) - (how.satfinite ? 1 : 0)) << kPadding;
}

uint32_t pack(IntegerType to, int32_t a, int32_t b, uint32_t c) {
  const auto narrow = [&](int64_t value) {
    return numerics::saturate_integer(to.format(), {32, true}, value) & low_bits(to.width);
  };
  return (uint64_t{c} << to.width | narrow(a)) << to.width | narrow(b);
}

// ---- Selectors ----

Semantics select_between_floats(Selection& selection, FloatType to, FloatType from, Rounding rounding) {
  const bool integral = rounds_to_integer(selection);
  if (integral && selection.type(0) != selection.type(1)) return {};
  const BetweenFloats how{to,
                          from,
                          {rounding, take_ftz(selection)},
                          take_clamp(selection),
                          integral,
                          selection.take("satfinite")};
  return selection.type(0) == Type::Tf32 ? per_lane<to_tf32>(how) : per_lane<between_floats>(how);
}

Semantics select_cvt(Selection& selection) {
  const std::optional<Rounding> rounding = rounding_of(selection);
  const std::optional<FloatType> to_float = FloatType::of(selection.type(0));
  const std::optional<FloatType> from_float = FloatType::of(selection.type(1));
  const std::optional<IntegerType> to_int = IntegerType::of(selection.type(0));
  const std::optional<IntegerType> from_int = IntegerType::of(selection.type(1));
  if (!rounding) return {};

  if (to_float && from_float) return select_between_floats(selection, *to_float, *from_float, *rounding);
  if (to_float && from_int) {
    selection.take("ftz");  // no integer is subnormal
    return per_lane<from_integer>(FromInteger{*to_float, *from_int, *rounding, take_clamp(selection)});
  }
  if (to_int && from_float) {
    selection.take("sat");  // it always saturates
    return per_lane<to_integer>(ToInteger{*to_int, *from_float, {*rounding, take_ftz(selection)}});
  }
  if (!to_int || !from_int) return {};
  const bool saturates = selection.take("sat");
  if (selection.take("pack")) return per_lane<pack>(*to_int);
  return per_lane<between_integers>(BetweenIntegers{*to_int, *from_int, saturates});
}

constexpr Row kRows[] = {{Opcode::Cvt, select_cvt}, {Opcode::CvtInt, select_cvt}};

}  // namespace

Family conversion_family() { return kRows; }

}  // namespace ptxemu::isa
