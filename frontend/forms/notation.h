// Rows of the table, read from their notation into structures.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "frontend/forms/form.h"

namespace ptxemu::ptx {

// A place for one modifier.
struct Slot {
  std::vector<std::string_view> words;
  bool optional = false;
  bool tied = false;  // filled exactly when the slot before it is

  bool accepts(std::string_view word) const;
};

// How many elements an operand has.
enum class Count : uint8_t {
  Scalar,
  Fixed,    // *4
  Vector,   // *v: as .v2, .v4 or .v8 says, else a scalar
  Parts,    // *parts: two or four, which share the type's bits
  Any,      // *any
  Repeat,   // *x: as .x1 to .x128 and the shape say
  Tensor,   // *tensor: a coordinate for each dimension
  Texel,    // *texel: the coordinates of the geometry
  MatrixA,  // *A, *B, *C: a lane's fragment of that matrix
  MatrixB,
  MatrixC,
};

enum class Selector : uint8_t { None, Part, Halves, HalfMask, Bytes, ByteMask };

struct OperandRule {
  enum class Shape : uint8_t { Value, Address, Label, Targets };
  enum class Typing : uint8_t { Listed, Fixed, Wide, Address };  // Address: 32 or 64 bits, as the register is
  enum class Pairing : uint8_t { Never, Optional, Always };

  std::string_view name;
  Shape shape = Shape::Value;
  Access access = Access::Read;
  Typing typing = Typing::Listed;
  uint8_t type_index = 0;
  Type type = Type::None;
  Count count = Count::Scalar;
  uint8_t fixed_count = 0;
  Pairing pairing = Pairing::Never;
  Selector selector = Selector::None;
  bool constant = false;
  bool may_be_wider = false;
  bool may_be_negated = false;
  bool optional = false;
  std::vector<std::string_view> present_with;  // any of these flags
  std::vector<OperandRule> extras;             // what follows an address's base
};

struct Row {
  const Form* form = nullptr;
  std::vector<Slot> slots;
  std::vector<OperandRule> operands;
};

// In the table's order. Empty for an unknown opcode.
std::span<const Row> rows_of(std::string_view opcode);

std::vector<std::string_view> all_opcodes();

}  // namespace ptxemu::ptx
