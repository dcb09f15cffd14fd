#include "frontend/types.h"

#include <array>

namespace ptxemu::ptx {
namespace {

enum class Family : uint8_t { Other, Untyped, Unsigned, Signed, Float, Opaque };

struct TypeInfo {
  std::string_view name;
  uint8_t bits;
  Family family;
  Type element = Type::None;  // of a packed type
};

using enum Family;

// In the enum's order. Six-bit floats are padded to a byte when packed.
constexpr auto kTypes = std::to_array<TypeInfo>({
    {"", 0, Other},
    {"pred", 1, Other},
    {"b8", 8, Untyped},
    {"b16", 16, Untyped},
    {"b32", 32, Untyped},
    {"b64", 64, Untyped},
    {"b128", 128, Untyped},
    {"u8", 8, Unsigned},
    {"u16", 16, Unsigned},
    {"u32", 32, Unsigned},
    {"u64", 64, Unsigned},
    {"s8", 8, Signed},
    {"s16", 16, Signed},
    {"s32", 32, Signed},
    {"s64", 64, Signed},
    {"u16x2", 32, Unsigned, Type::U16},
    {"s16x2", 32, Signed, Type::S16},
    {"f16", 16, Float},
    {"f16x2", 32, Float, Type::F16},
    {"bf16", 16, Float},
    {"bf16x2", 32, Float, Type::Bf16},
    {"tf32", 32, Float},
    {"f32", 32, Float},
    {"f32x2", 64, Float, Type::F32},
    {"f64", 64, Float},
    {"e4m3", 8, Float},
    {"e4m3x2", 16, Float, Type::E4m3},
    {"e5m2", 8, Float},
    {"e5m2x2", 16, Float, Type::E5m2},
    {"b1", 1, Other},
    {"u2", 2, Unsigned},
    {"s2", 2, Signed},
    {"u4", 4, Unsigned},
    {"s4", 4, Signed},
    {"e4m3x4", 32, Float, Type::E4m3},
    {"e5m2x4", 32, Float, Type::E5m2},
    {"e2m1", 4, Float},
    {"e2m1x2", 8, Float, Type::E2m1},
    {"e2m1x4", 16, Float, Type::E2m1},
    {"e2m3", 6, Float},
    {"e2m3x2", 16, Float, Type::E2m3},
    {"e2m3x4", 32, Float, Type::E2m3},
    {"e3m2", 6, Float},
    {"e3m2x2", 16, Float, Type::E3m2},
    {"e3m2x4", 32, Float, Type::E3m2},
    {"ue4m3", 8, Float},
    {"ue8m0", 8, Float},
    {"ue8m0x2", 16, Float, Type::Ue8m0},
    {"texref", 64, Opaque},
    {"samplerref", 64, Opaque},
    {"surfref", 64, Opaque},
});
static_assert(kTypes.size() == static_cast<size_t>(Type::Surfref) + 1);

constexpr auto kSpaces = std::to_array<std::string_view>(
    {"generic", "reg", "const", "global", "local", "param", "shared", "shared::cluster", "tex"});
static_assert(kSpaces.size() == static_cast<size_t>(Space::Tex) + 1);

const TypeInfo& info(Type type) { return kTypes[static_cast<size_t>(type)]; }

}  // namespace

std::string_view name_of(Type type) { return info(type).name; }
unsigned bits_of(Type type) { return info(type).bits; }
Type element_of(Type type) { return info(type).element == Type::None ? type : info(type).element; }
bool is_float(Type type) { return info(type).family == Float; }
bool is_signed(Type type) { return info(type).family == Signed; }
bool is_untyped(Type type) { return info(type).family == Untyped; }
bool is_opaque(Type type) { return info(type).family == Opaque; }

std::optional<Type> type_named(std::string_view name) {
  for (size_t i = 1; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::string_view name_of(Space space) { return kSpaces[static_cast<size_t>(space)]; }

std::optional<Space> space_named(std::string_view name) {
  if (name == "shared::cta") return Space::Shared;
  if (name == "param::entry" || name == "param::func") return Space::Param;
  for (size_t i = 1; i < kSpaces.size(); ++i) {
    if (kSpaces[i] == name) return static_cast<Space>(i);
  }
  return std::nullopt;
}

}  // namespace ptxemu::ptx
