#include "emulator/common/value_text.h"

#include <fmt/core.h>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"

namespace ptxemu {
namespace {

// Later versions of fmt give a float an exponent from 1e7. These are whole numbers, and read better without.
std::string shortest_text(float value) {
  std::string text = fmt::format("{}", value);
  const size_t mark = text.find("e+");
  const int exponent = mark == std::string::npos ? 0 : std::stoi(text.substr(mark + 2));
  if (exponent == 0 || exponent >= 16) return text;
  text.resize(mark);
  std::erase(text, '.');
  text.resize(exponent + 1 + (value < 0 ? 1 : 0), '0');
  return text;
}

std::string float_text(numerics::Format format, uint64_t bits) {
  if (format.is_nan(bits)) return "nan";
  const double value = numerics::to_double(format, bits);
  if (format == numerics::kF64) return fmt::format("{}", value);
  // A subnormal float would be flushed on its way to the printer, if the program has asked the host for that.
  if (format.is_subnormal(bits) || format.width() < 32)
    return fmt::format("{:.{}g}", value, format.width() < 32 ? 5 : 7);
  return shortest_text(static_cast<float>(value));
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
