#include "emulator/common/value_text.h"

#include <fmt/core.h>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

std::string float_text(numerics::Format format, uint64_t bits) {
  if (format.is_nan(bits)) return "nan";
  const double value = numerics::to_double(format, bits);
  if (format == numerics::kF64) return fmt::format("{}", value);
  // A subnormal float would be flushed on its way to the printer, if the program has asked the host for that.
  if (format.is_subnormal(bits) || format.width() < 32)
    return fmt::format("{:.{}g}", value, format.width() < 32 ? 5 : 7);
  return fmt::format("{}", static_cast<float>(value));
}

}  // namespace

std::string value_text(ptx::Type type, uint64_t bits) {
  if (type == ptx::Type::Pred) return bits != 0 ? "true" : "false";
  const unsigned width = ptx::bits_of(type);
  if (ptx::is_float(type)) {
    const FloatLayout layout(type);
    std::string text = float_text(layout.format, layout.element(bits, 0));
    for (unsigned i = 1; i < layout.count; ++i)
      text += fmt::format(", {}", float_text(layout.format, layout.element(bits, i)));
    return layout.count == 1 ? text : fmt::format("{{{}}}", text);
  }
  if (ptx::is_untyped(type) || ptx::element_of(type) != type)
    return fmt::format("{:#x}", bits & low_bits(width));
  return ptx::is_signed(type) ? fmt::format("{}", sign_extend(bits, width))
                              : fmt::format("{}", bits & low_bits(width));
}

std::string value_and_bits(ptx::Type type, uint64_t bits) {
  if (!ptx::is_float(type)) return value_text(type, bits);
  return fmt::format("{} ({:#0{}x})", value_text(type, bits), bits, ptx::bits_of(type) / 4 + 2);
}

}  // namespace ptxemu
