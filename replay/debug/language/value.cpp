#include "replay/debug/language/value.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/common/value_text.h"
#include "support/bits.h"
#include "support/bytes.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

using Kind = Type::Kind;

constexpr uint64_t kMostShown = 256;  // scalars of one value

class Printer {
 public:
  Printer(const Scope& scope, char format) : scope_(scope), format_(format) {}

  std::string text_of(const TypedValue& datum, bool outermost = false) {
    const Type& type = *datum.type;
    switch (type.kind) {
      case Kind::Void: return "void";
      case Kind::Array: return array(datum);
      case Kind::Struct: return structure(datum);
      case Kind::Number: return number(type, scope_.bits_of(datum));
      default: break;
    }
    ++shown_;
    const std::string address = fmt::format("{:#x}", scope_.bits_of(datum));
    if (outermost && type.kind == Kind::Reference)
      return fmt::format("@{}: {}", address, text_of({type.target(), scope_.bits_of(datum)}));
    return outermost ? fmt::format("({}) {}", spelling_of(type), address) : address;
  }

 private:
  std::string number(const Type& type, uint64_t bits) {
    ++shown_;
    if (format_ == 'x') return fmt::format("{:#x}", bits);
    if (format_ == 't') return fmt::format("{:b}", bits);
    if (format_ != 0 && !(format_ == 'f' && type.is_float())) {
      const auto as = ptx::type_named(fmt::format("{}{}", format_ == 'd' ? 's' : format_, type.bytes * 8));
      if (!as) throw CommandError("No float has {} bits.", type.bytes * 8);
      return value_text(*as, bits);
    }
    const auto named = std::ranges::find(type.enumerators, bits, &std::pair<uint64_t, std::string>::first);
    return named != type.enumerators.end() ? named->second : value_text(type.number, bits);
  }

  std::string array(const TypedValue& datum) {
    const TypeRef& element = datum.type->element;
    if (datum.type->bytes == 0) return fmt::format("({} []) {:#x}", element->name, datum.address.value_or(0));
    std::vector<std::string> items;
    uint64_t offset = 0;
    for (; offset < datum.type->bytes && shown_ < kMostShown && items.size() < kMostShown;
         offset += element->bytes) {
      items.push_back(text_of(part_of(datum, element, offset)));
    }
    return fmt::format("{{{}{}}}", fmt::join(items, ", "), offset < datum.type->bytes ? "..." : "");
  }

  std::string structure(const TypedValue& datum) {
    std::vector<std::string> items;
    for (const Field& field : datum.type->fields) {
      if (++shown_ > 2 * kMostShown) break;
      items.push_back((field.name.empty() ? "" : field.name + " = ") +
                      text_of(field_of(datum, field, scope_)));
    }
    return fmt::format("{{{}{}}}", fmt::join(items, ", "),
                       items.size() < datum.type->fields.size() ? "..." : "");
  }

  const Scope& scope_;
  const char format_;
  uint64_t shown_ = 0;
};

}  // namespace

TypedValue value_of(TypeRef type, uint64_t bits) {
  std::string bytes(object_bytes(bits));
  if (type->bytes > sizeof bits)
    throw CommandError("A {} does not fit in the register that is said to hold it.", type->name);
  bytes.resize(type->bytes);
  return {std::move(type), {}, std::move(bytes)};
}

TypedValue value_of(const Dim3& at) { return {coordinates_type(), {}, std::string(object_bytes(at))}; }

uint64_t Scope::bits_of(const TypedValue& datum) const {
  if (datum.type->bytes > sizeof(uint64_t) || datum.type->bytes == 0)
    throw CommandError("A {} is not a number.", datum.type->name);
  return bits_at(bytes_of(datum), 0);
}

TypedValue part_of(const TypedValue& whole, TypeRef type, uint64_t offset) {
  if (whole.address) return {std::move(type), *whole.address + offset};
  if (offset > whole.bytes.size() || type->bytes > whole.bytes.size() - offset)
    throw CommandError("That lies outside the value.");
  std::string bytes = whole.bytes.substr(offset, type->bytes);
  return {std::move(type), {}, std::move(bytes), whole.reg, whole.written_by};
}

TypedValue field_of(const TypedValue& whole, const Field& field, const Scope& scope) {
  TypedValue unit = part_of(whole, field.type, field.offset);
  if (field.bits == 0) return unit;
  const uint64_t bits = scope.bits_of(unit) >> field.first_bit & low_bits(field.bits);
  const bool is_negative = ptx::is_signed(field.type->number) && bits >> (field.bits - 1) != 0;
  return value_of(field.type, is_negative ? bits | ~low_bits(field.bits) : bits);
}

std::optional<TypedValue> find_member(const TypedValue& whole, const std::string& name, const Scope& scope) {
  for (const Field& field : whole.type->fields) {
    if (field.name == name) return field_of(whole, field, scope);
    if (!field.name.empty()) continue;
    if (auto inner = find_member(field_of(whole, field, scope), name, scope)) return inner;
  }
  return std::nullopt;
}

std::string text_of(const TypedValue& datum, const Scope& scope, char format) {
  return Printer(scope, format).text_of(datum, true);
}

}  // namespace ptxemu::debug
