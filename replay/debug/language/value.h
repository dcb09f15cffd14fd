#pragma once

#include <optional>
#include <string>

#include "emulator/common/basics.h"
#include "emulator/common/script_array.h"
#include "replay/debug/symbols/types.h"

namespace ptxemu::debug {

// A value, or the place of one.
struct TypedValue {
  TypeRef type;
  std::optional<uint64_t> address;  // generic; if there is one, it is read when it is needed
  std::string bytes;
  // Of a register: its name, and which of the block's executed ops wrote it, from 0.
  std::string reg;
  uint64_t written_by = 0;
};

TypedValue value_of(TypeRef type, uint64_t bits);
TypedValue value_of(const Dim3& at);

// What names and addresses mean.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual TypedValue look_up(const std::string& name) const = 0;
  virtual std::string read(uint64_t address, uint64_t bytes) const = 0;
  virtual std::optional<uint64_t> address_of(const std::string& /*symbol*/) const { return std::nullopt; }
  virtual const ScriptArray* script_array(const std::string& /*name*/) const { return nullptr; }

  std::string bytes_of(const TypedValue& datum) const {
    return datum.address ? read(*datum.address, datum.type->bytes) : datum.bytes;
  }
  uint64_t bits_of(const TypedValue& datum) const;  // of a scalar, zero-extended
};

TypedValue part_of(const TypedValue& whole, TypeRef type, uint64_t offset);
TypedValue field_of(const TypedValue& whole, const Field& field, const Scope& scope);

std::optional<TypedValue> find_member(const TypedValue& whole, const std::string& name,
                                      const Scope& scope);  // in bases too

// `format` is a letter of print/F, or 0.
std::string text_of(const TypedValue& datum, const Scope& scope, char format = 0);

}  // namespace ptxemu::debug
