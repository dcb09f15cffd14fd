#include "emulator/common/scalar_parser.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

template <class T>
std::optional<T> whole_number(std::string_view text, auto... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> float_bits(ptx::Type type, std::string_view text) {
  if (type == ptx::Type::F32) {  // not through a double, which would round twice
    const auto value = whole_number<float>(text);
    return value ? std::optional<uint64_t>(std::bit_cast<uint32_t>(*value)) : std::nullopt;
  }
  const auto value = whole_number<double>(text);
  if (!value) return std::nullopt;
  const auto bits = std::bit_cast<uint64_t>(*value);
  if (type == ptx::Type::F64) return bits;
  const numerics::Format format = FloatLayout(type).format;
  const uint64_t narrow = numerics::convert(format, numerics::kF64, bits);
  return format.is_finite(narrow) == numerics::kF64.is_finite(bits) ? std::optional(narrow) : std::nullopt;
}

std::optional<uint64_t> scalar_bits(ptx::Type type, std::string_view text, bool either_sign) {
  const uint64_t most = low_bits(ptx::bits_of(type));
  const bool is_hexadecimal = text.starts_with("0x");
  if (ptx::is_float(type) && !is_hexadecimal) return float_bits(type, text);
  if (text.starts_with('-')) {
    const auto value = whole_number<int64_t>(text);
    const bool fits =
        value && (either_sign || ptx::is_signed(type)) && *value >= -static_cast<int64_t>(most / 2) - 1;
    return fits ? std::optional<uint64_t>(*value) : std::nullopt;
  }
  const auto value =
      is_hexadecimal ? whole_number<uint64_t>(text.substr(2), 16) : whole_number<uint64_t>(text);
  const bool needs_sign_bit = ptx::is_signed(type) && !either_sign && !is_hexadecimal;
  return value && *value <= (needs_sign_bit ? most / 2 : most) ? value : std::nullopt;
}

}  // namespace

std::optional<ptx::Type> scalar_type_named(std::string_view name) {
  using enum ptx::Type;
  constexpr ptx::Type kScalars[] = {B8,  B16, B32, B64, U8,   U16, U32, U64,  S8,
                                    S16, S32, S64, F16, Bf16, F32, F64, E4m3, E5m2};
  const auto type =
      ptx::type_named(name.starts_with('i') ? "s" + std::string(name.substr(1)) : std::string(name));
  return type && std::ranges::count(kScalars, *type) != 0 ? type : std::nullopt;
}

std::optional<uint64_t> parse_address(std::string_view text) {
  return text.starts_with("0x") ? whole_number<uint64_t>(text.substr(2), 16) : std::nullopt;
}

std::optional<std::string> parse_scalar(ptx::Type type, std::string_view text, bool either_sign) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto bits = scalar_bits(type, text, either_sign);
  if (!bits) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(&*bits), ptx::bits_of(type) / 8);
}

}  // namespace ptxemu
