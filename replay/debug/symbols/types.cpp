#include "replay/debug/symbols/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "support/bits.h"
#include "support/command_error.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

using Kind = Type::Kind;

constexpr unsigned kDeepestType = 200;

// DWARF 2, "Base Type Encodings".
constexpr uint64_t kBoolean = 2;
constexpr uint64_t kFloat = 4;
constexpr uint64_t kSigned = 5;
constexpr uint64_t kSignedChar = 6;

// The toolkit's structs that are really numbers.
constexpr std::pair<std::string_view, ptx::Type> kSmallFloats[] = {{"__half", ptx::Type::F16},
                                                                   {"__nv_bfloat16", ptx::Type::Bf16},
                                                                   {"__nv_fp8_e4m3", ptx::Type::E4m3},
                                                                   {"__nv_fp8_e5m2", ptx::Type::E5m2}};

constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {{"bool", "pred"},
                                                                        {"char", "s8"},
                                                                        {"signed char", "s8"},
                                                                        {"unsigned char", "u8"},
                                                                        {"short", "s16"},
                                                                        {"unsigned short", "u16"},
                                                                        {"int", "s32"},
                                                                        {"unsigned", "u32"},
                                                                        {"unsigned int", "u32"},
                                                                        {"long", "s64"},
                                                                        {"unsigned long", "u64"},
                                                                        {"long long", "s64"},
                                                                        {"unsigned long long", "u64"},
                                                                        {"size_t", "u64"},
                                                                        {"int8_t", "s8"},
                                                                        {"uint8_t", "u8"},
                                                                        {"int16_t", "s16"},
                                                                        {"uint16_t", "u16"},
                                                                        {"int32_t", "s32"},
                                                                        {"uint32_t", "u32"},
                                                                        {"int64_t", "s64"},
                                                                        {"uint64_t", "u64"},
                                                                        {"float", "f32"},
                                                                        {"double", "f64"},
                                                                        {"__half", "f16"},
                                                                        {"__nv_bfloat16", "bf16"}};

Type sized_number(char letter, uint64_t bytes) {
  const auto type = ptx::type_named(fmt::format("{}{}", letter, bytes * 8));
  return type && bytes <= sizeof(uint64_t) ? *number_type(*type)
                                           : *array_of(number_type(ptx::Type::B8), bytes);
}

class Reader {
 public:
  explicit Reader(const Dwarf& dwarf) : dwarf_(dwarf) {}

  TypeRef type_of(const Die& owner, unsigned depth = 0) {
    if (depth > kDeepestType) throw CommandError("The debug information has a type that contains itself.");
    const Die* entry = dwarf_.follow(owner, "type");
    if (entry == nullptr) return std::make_shared<Type>();
    TypeRef& known = known_[entry];
    if (!known) known = std::make_shared<Type>(read(*entry, depth + 1));
    return known;
  }

 private:
  Type read(const Die& entry, unsigned depth) {
    const std::string& tag = entry.tag;
    Type type = tag == "base_type"                                         ? base(entry)
                : tag == "enumeration_type"                                ? enumeration(entry)
                : tag == "array_type"                                      ? array(entry, depth)
                : tag == "pointer_type" || tag.ends_with("reference_type") ? pointer(entry)
                : tag == "structure_type" || tag == "class_type" || tag == "union_type"
                    ? structure(entry, depth)
                    : *type_of(entry, depth);
    if (!entry.name.empty()) type.name = demangle(entry.name);
    return type;
  }

  static Type base(const Die& entry) {
    const uint64_t encoding = entry.number("encoding").value_or(0);
    if (encoding == kBoolean) return *number_type(ptx::Type::Pred);
    return sized_number(encoding == kFloat                               ? 'f'
                        : encoding == kSigned || encoding == kSignedChar ? 's'
                                                                         : 'u',
                        entry.number("byte_size").value_or(0));
  }

  static Type enumeration(const Die& entry) {
    Type type = sized_number('s', entry.number("byte_size").value_or(sizeof(int)));
    for (const Die* child : entry.children) {
      const uint64_t value = child->number("const_value").value_or(0);
      type.enumerators.emplace_back(value & low_bits(std::min<uint64_t>(type.bytes, sizeof value) * 8),
                                    demangle(child->name));
    }
    return type;
  }

  Type array(const Die& entry, unsigned depth) {
    TypeRef type = type_of(entry, depth);
    for (size_t i = entry.children.size(); i-- > 0;) {
      const Die& range = *entry.children[i];
      type = array_of(type,
                      range.number("count").value_or(range.number("upper_bound").value_or(UINT64_MAX) + 1));
    }
    return *type;
  }

  Type pointer(const Die& entry) const {
    Type type = *pointer_to(nullptr);
    if (entry.tag != "pointer_type") type.kind = Kind::Reference;
    type.name.clear();
    type.target = [&dwarf = dwarf_, &entry] { return Reader(dwarf).type_of(entry); };
    return type;
  }

  Type structure(const Die& entry, unsigned depth) {
    const auto* small =
        std::ranges::find(kSmallFloats, entry.name, &std::pair<std::string_view, ptx::Type>::first);
    if (small != std::end(kSmallFloats)) return *number_type(small->second);
    Type type{Kind::Struct, "struct", entry.number("byte_size").value_or(0)};
    for (const Die* member : entry.children) {
      if ((member->tag != "member" && member->tag != "inheritance") || member->number("declaration"))
        continue;
      // nvcc turns a base class into a member with a name of this kind.
      Field field{member->name.starts_with("__b_") ? "" : member->name, type_of(*member, depth)};
      field.offset = member->locations.empty() ? member->number("data_member_location").value_or(0)
                                               : member->locations.front().offset;
      field.bits = member->number("bit_size").value_or(0);
      field.first_bit = (field.type->bytes * 8 - member->number("bit_offset").value_or(0) - field.bits) % 64;
      if (field.offset <= type.bytes && field.type->bytes <= type.bytes - field.offset && field.bits <= 64)
        type.fields.push_back(std::move(field));
    }
    return type;
  }

  const Dwarf& dwarf_;
  std::map<const Die*, TypeRef> known_;
};

}  // namespace

TypeRef number_type(ptx::Type type) {
  return std::make_shared<Type>(
      Type{Kind::Number, std::string(ptx::name_of(type)), std::min(8U, (ptx::bits_of(type) + 7) / 8), type});
}

TypeRef pointer_to(TypeRef target) {
  if (!target) target = std::make_shared<Type>();
  return std::make_shared<Type>(Type{
      .kind = Kind::Pointer, .name = "", .bytes = sizeof(uint64_t), .target = [target] { return target; }});
}

TypeRef array_of(TypeRef element, uint64_t count) {
  uint64_t bytes = 0;
  if (__builtin_mul_overflow(element->bytes, count, &bytes)) throw CommandError("That array is too large.");
  return std::make_shared<Type>(Type{.kind = Kind::Array,
                                     .name = fmt::format("{}[{}]", element->name, count),
                                     .bytes = bytes,
                                     .element = std::move(element)});
}

TypeRef coordinates_type() {
  static const TypeRef type = [] {
    const TypeRef word = number_type(ptx::Type::U32);
    return std::make_shared<Type>(Type{.kind = Kind::Struct,
                                       .name = "dim3",
                                       .bytes = 12,
                                       .fields = {{"x", word, 0}, {"y", word, 4}, {"z", word, 8}}});
  }();
  return type;
}

TypeRef type_spelled(std::string_view text) {
  const size_t star = std::min(text.find('*'), text.size());
  if (text.find_first_not_of("* ", star) != std::string_view::npos) return nullptr;
  std::istringstream words{std::string(text.substr(0, star))};
  std::string name;
  for (std::string word; words >> word;) {
    if (word != "const") name += (name.empty() ? "" : " ") + word;
  }
  const auto* found =
      std::ranges::find(kSpellings, name, &std::pair<std::string_view, std::string_view>::first);
  if (found == std::end(kSpellings)) return nullptr;
  Type named = *number_type(*ptx::type_named(found->second));
  named.name = name;
  TypeRef type = std::make_shared<Type>(std::move(named));
  for (auto stars = std::ranges::count(text, '*'); stars > 0; --stars) type = pointer_to(type);
  return type;
}

std::string spelling_of(const Type& type) {
  if (!type.name.empty() || !type.target) return type.name;
  const std::string target = spelling_of(*type.target());
  return target + (target.ends_with('*') ? "" : " ") + (type.kind == Kind::Pointer ? "*" : "&");
}

TypeRef type_of(const Dwarf& dwarf, const Die& variable) {
  return Reader(dwarf).type_of(dwarf.declaration_of(variable));
}

}  // namespace ptxemu::debug
