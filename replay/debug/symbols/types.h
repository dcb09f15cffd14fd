// The types of the debugger's expressions.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "replay/debug/symbols/dwarf.h"

namespace ptxemu::debug {

struct Type;
using TypeRef = std::shared_ptr<const Type>;

struct Field {
  std::string name;  // empty for a base class, or an anonymous struct or union
  TypeRef type;
  uint64_t offset = 0;
  unsigned first_bit = 0;
  unsigned bits = 0;  // 0 unless it is a bit field
};

struct Type {
  enum class Kind : uint8_t { Void, Number, Pointer, Reference, Array, Struct };

  Kind kind = Kind::Void;
  std::string name = "void";
  uint64_t bytes = 0;
  ptx::Type number = ptx::Type::None;                         // of a Number: Pred for bool
  std::vector<std::pair<uint64_t, std::string>> enumerators;  // likewise
  std::vector<Field> fields;

  TypeRef element;  // of an array
  // What a pointer points to is made when it is asked for, since a struct may point to itself.
  std::function<TypeRef()> target;

  bool is_float() const { return kind == Kind::Number && ptx::is_float(number); }
  bool is_scalar() const { return kind == Kind::Number || kind == Kind::Pointer; }
};

TypeRef number_type(ptx::Type type);
TypeRef pointer_to(TypeRef target);  // null for void
TypeRef array_of(TypeRef element, uint64_t count);
TypeRef coordinates_type();                   // dim3
TypeRef type_spelled(std::string_view text);  // "const unsigned int *"; null unless C has that name for a
                                              // number or a pointer to one
std::string spelling_of(const Type& type);

// `dwarf` must outlive the result.
TypeRef type_of(const Dwarf& dwarf, const Die& variable);

}  // namespace ptxemu::debug
