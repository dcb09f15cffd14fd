#include "emulator/isa/floats.h"

namespace ptxemu::isa {
namespace {

const numerics::Format* format_of(ptx::Type element) {
  switch (element) {
    case ptx::Type::F64: return &numerics::kF64;
    case ptx::Type::F32: return &numerics::kF32;
    case ptx::Type::F16: return &numerics::kF16;
    case ptx::Type::Bf16: return &numerics::kBf16;
    case ptx::Type::Tf32: return &numerics::kTf32;
    case ptx::Type::E4m3: return &numerics::kE4m3;
    case ptx::Type::E5m2: return &numerics::kE5m2;
    default: return nullptr;
  }
}

}  // namespace

FloatType::FloatType(ptx::Type type)
    : element_(ptx::element_of(type)), element_bits_(ptx::bits_of(element_)), is_packed_(element_ != type) {}

std::optional<FloatType> FloatType::of(ptx::Type type) {
  const FloatType candidate(type);
  const bool is_known = format_of(candidate.element_) != nullptr &&
                        ptx::bits_of(type) == candidate.count() * candidate.element_bits();
  return is_known && type != ptx::Type::F32x2 ? std::optional(candidate) : std::nullopt;
}

const numerics::Format& FloatType::format() const { return *format_of(element_); }

std::optional<numerics::Rounding> rounding_of(const Selection& selection) {
  using enum ptx::Rounding;
  switch (selection.instruction.rounding) {
    case None:
    case Rn:
    case Rni: return numerics::Rounding::NearestEven;
    case Rna: return numerics::Rounding::NearestAway;
    case Rz:
    case Rzi: return numerics::Rounding::TowardZero;
    case Rm:
    case Rmi: return numerics::Rounding::Down;
    case Rp:
    case Rpi: return numerics::Rounding::Up;
    case Rs: break;
  }
  return {};
}

bool rounds_to_nearest(const Selection& selection) {
  return rounding_of(selection) == numerics::Rounding::NearestEven;
}

bool rounds_to_integer(const Selection& selection) {
  using enum ptx::Rounding;
  const ptx::Rounding rounding = selection.instruction.rounding;
  return rounding == Rni || rounding == Rzi || rounding == Rmi || rounding == Rpi;
}

numerics::Subnormals take_ftz(Selection& selection) { return selection.take("ftz") ? kFlush : kKeep; }

numerics::Clamp take_clamp(Selection& selection) {
  if (selection.take("sat")) return numerics::Clamp::Unit;
  return selection.take("relu") ? numerics::Clamp::Relu : numerics::Clamp::None;
}

}  // namespace ptxemu::isa
