#include "emulator/ir/datum.h"

#include "emulator/common/float_format.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

FloatClass class_in(numerics::Format format, uint64_t bits) {
  if (format.is_nan(bits)) return FloatClass::Nan;
  if (!format.is_finite(bits)) return FloatClass::Infinity;
  if (format.is_subnormal(bits)) return FloatClass::Subnormal;
  return (bits & low_bits(format.width() - 1)) == 0 ? FloatClass::Zero : FloatClass::Normal;
}

}  // namespace

unsigned Datum::elements() const {
  const unsigned width = ptx::bits_of(ptx::element_of(type));
  return width < 8 ? 1 : std::max(1U, std::min(ptx::bits_of(type), 64U) / width);
}

Datum Datum::element(unsigned index) const {
  if (elements() == 1) return *this;
  const unsigned width = ptx::bits_of(ptx::element_of(type));
  return {ptx::element_of(type), bits >> index * width & low_bits(width)};
}

FloatClass Datum::float_class() const {
  if (!ptx::is_float(type)) return FloatClass::Normal;
  const FloatLayout layout(type);
  FloatClass greatest = FloatClass::Zero;
  for (unsigned i = 0; i < layout.count; ++i)
    greatest = std::max(greatest, class_in(layout.format, layout.element(bits, i)));
  return greatest;
}

double Datum::number() const {
  const auto [scalar, value] = element(0);
  if (ptx::is_float(scalar)) return numerics::to_double(FloatLayout(scalar).format, value);
  return ptx::is_signed(scalar) ? static_cast<double>(sign_extend(value, ptx::bits_of(scalar)))
                                : static_cast<double>(value);
}

}  // namespace ptxemu
