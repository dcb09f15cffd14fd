// PTX ISA, "Floating-Point Instructions" and "Half Precision Floating-Point Instructions": every form
// of the correctly rounded ones, a lane at a time. The common forms have vector handlers too, in
// float_vectors.cpp and half_vectors.cpp.
#include "emulator/isa/floats.h"
#include "numerics/compare.h"

namespace ptxemu::isa {
namespace {

using numerics::Format;

struct Rounded {
  FloatType type;
  numerics::Mode mode;
  numerics::Clamp clamp;
};

template <auto Operation, class... Operands>
uint64_t rounded(Rounded how, Operands... operands) {
  const Format format = how.type.format();
  return how.type.map(
      [&](auto... elements) {
        return numerics::clamp(format, Operation(format, elements..., how.mode), how.clamp);
      },
      operands...);
}

// A tensor copy can fill what lies out of bounds with this NaN. Measured on an H200: as a factor of
// either sign it makes the result of fma.oob +0, and as the addend it is a NaN like any other.
constexpr uint64_t kOutOfBounds = 0x7ff7;

uint64_t fma_oob(Format format, uint64_t a, uint64_t b, uint64_t c, numerics::Mode mode) {
  const bool out_of_bounds = format.magnitude(a) == kOutOfBounds || format.magnitude(b) == kOutOfBounds;
  return out_of_bounds ? 0 : numerics::fma(format, a, b, c, mode);
}

// For operations that never round, and so have a mode of another type.
template <class Mode>
struct Unrounded {
  FloatType type;
  Mode mode;
};

template <auto Operation, class Mode, class... Operands>
uint64_t unrounded(Unrounded<Mode> how, Operands... operands) {
  return how.type.map([&](auto... elements) { return Operation(how.type.format(), elements..., how.mode); },
                      operands...);
}

// ---- Selectors ----

// Lowering expands mixed precision, with its second type, and min and max of three.
std::optional<FloatType> type_of(const Selection& selection, size_t sources) {
  if (selection.instruction.types.size() != 1 || selection.sources() != sources) return {};
  return FloatType::of(selection.type());
}

template <auto Operation, class... Operands>
Semantics select_rounded(Selection& selection) {
  const std::optional<FloatType> type = type_of(selection, sizeof...(Operands));
  const std::optional<numerics::Rounding> rounding = rounding_of(selection);
  if (!type || !rounding) return {};
  // The manual has no directed rounding for halves. ptxas takes fma.rz.bf16, but computes it in f16.
  if (type->element_bits() == 16 && !rounds_to_nearest(selection)) return {};
  // ptxas takes rcp.rn.ftz.f64, and flushes nothing.
  const numerics::Subnormals subnormals = take_ftz(selection);
  const numerics::Mode mode{*rounding, selection.type() == ptx::Type::F64 ? kKeep : subnormals};
  return per_lane<rounded<Operation, Operands...>>(Rounded{*type, mode, take_clamp(selection)});
}

template <auto Operation>
constexpr auto kUnary = select_rounded<Operation, uint64_t>;
template <auto Operation>
constexpr auto kBinary = select_rounded<Operation, uint64_t, uint64_t>;
template <auto Operation>
constexpr auto kTernary = select_rounded<Operation, uint64_t, uint64_t, uint64_t>;

Semantics select_fma(Selection& selection) {
  return selection.take("oob") ? kTernary<fma_oob>(selection) : kTernary<numerics::fma>(selection);
}

template <auto Operation>
Semantics select_sign_change(Selection& selection) {
  const std::optional<FloatType> type = type_of(selection, 1);
  if (!type) return {};
  using Mode = numerics::Subnormals;
  return per_lane<unrounded<Operation, Mode, uint64_t>>(Unrounded<Mode>{*type, take_ftz(selection)});
}

template <auto Operation>
Semantics select_extreme(Selection& selection) {
  const std::optional<FloatType> type = type_of(selection, 2);
  if (!type) return {};
  using Mode = numerics::MinMaxMode;
  const Mode mode{take_ftz(selection), selection.take("NaN"),
                  selection.take("xorsign") && selection.take("abs")};
  return per_lane<unrounded<Operation, Mode, uint64_t, uint64_t>>(Unrounded<Mode>{*type, mode});
}

template <class Bits>
Bits copysign(Bits sign, Bits magnitude) {
  return numerics::copysign(numerics::host::kFormatOf<Bits>, sign, magnitude);
}

Semantics select_copysign(Selection& selection) {
  if (selection.type() == ptx::Type::F32) return lanewise_float<copysign<uint32_t>>();
  return selection.type() == ptx::Type::F64 ? lanewise_float<copysign<uint64_t>>() : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::Add, kBinary<numerics::add>},
    {Opcode::Sub, kBinary<numerics::sub>},
    {Opcode::Mul, kBinary<numerics::mul>},
    {Opcode::Fma, select_fma},
    {Opcode::Mad, kTernary<numerics::fma>},
    {Opcode::Div, kBinary<numerics::div>},
    {Opcode::Rcp, kUnary<numerics::rcp>},
    {Opcode::Sqrt, kUnary<numerics::sqrt>},
    {Opcode::Abs, select_sign_change<numerics::abs>},
    {Opcode::Neg, select_sign_change<numerics::neg>},
    {Opcode::Min, select_extreme<numerics::min>},
    {Opcode::Max, select_extreme<numerics::max>},
    {Opcode::Copysign, select_copysign},
};

}  // namespace

Family float_arithmetic_family() { return kRows; }

}  // namespace ptxemu::isa
