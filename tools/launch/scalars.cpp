#include "tools/launch/scalars.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"
#include "support/bits.h"

namespace ptxemu::launch {
namespace {

using ptx::Type;

template <class T>
std::optional<T> whole(std::string_view text, auto... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

std::optional<uint64_t> float_bits(Type type, std::string_view text) {
  if (type == Type::F32) {  // not through a double, which would round twice
    const auto value = whole<float>(text);
    return value ? std::optional<uint64_t>(std::bit_cast<uint32_t>(*value)) : std::nullopt;
  }
  const auto value = whole<double>(text);
  if (!value) return std::nullopt;
  const auto bits = std::bit_cast<uint64_t>(*value);
  if (type == Type::F64) return bits;
  const numerics::Format format = FloatLayout(type).format;
  const uint64_t narrow = numerics::convert(format, numerics::kF64, bits);
  return format.is_finite(narrow) == numerics::kF64.is_finite(bits) ? std::optional(narrow) : std::nullopt;
}

std::optional<uint64_t> bits_of(Type type, std::string_view text, bool either_sign) {
  const uint64_t most = low_bits(ptx::bits_of(type));
  const bool is_hexadecimal = text.starts_with("0x");
  if (ptx::is_float(type) && !is_hexadecimal) return float_bits(type, text);
  if (text.starts_with('-')) {
    const auto value = whole<int64_t>(text);
    const bool fits =
        value && (either_sign || ptx::is_signed(type)) && *value >= -static_cast<int64_t>(most / 2) - 1;
    return fits ? std::optional<uint64_t>(*value) : std::nullopt;
  }
  const auto value = is_hexadecimal ? whole<uint64_t>(text.substr(2), 16) : whole<uint64_t>(text);
  const bool needs_sign_bit = ptx::is_signed(type) && !either_sign && !is_hexadecimal;
  return value && *value <= (needs_sign_bit ? most / 2 : most) ? value : std::nullopt;
}

}  // namespace

std::optional<Type> scalar_type_named(std::string_view name) {
  constexpr Type kScalars[] = {Type::B8,  Type::B16,  Type::B32, Type::B64, Type::U8,   Type::U16,
                               Type::U32, Type::U64,  Type::S8,  Type::S16, Type::S32,  Type::S64,
                               Type::F16, Type::Bf16, Type::F32, Type::F64, Type::E4m3, Type::E5m2};
  const auto type =
      ptx::type_named(name.starts_with('i') ? "s" + std::string(name.substr(1)) : std::string(name));
  return type && std::ranges::count(kScalars, *type) != 0 ? type : std::nullopt;
}

std::optional<std::string> parse_scalar(Type type, std::string_view text, bool either_sign) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const auto bits = bits_of(type, text, either_sign);
  if (!bits) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(&*bits), ptx::bits_of(type) / 8);
}

}  // namespace ptxemu::launch
