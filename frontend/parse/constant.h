// PTX ISA, "Constant Expressions".
#pragma once

#include <cstdint>

#include "frontend/parse/lexer.h"

namespace ptxemu::ptx {

struct Constant {
  enum class Kind : uint8_t { Signed, Unsigned, Float32, Float64 };

  Kind kind = Kind::Signed;
  uint64_t bits = 0;

  bool is_integer() const { return kind == Kind::Signed || kind == Kind::Unsigned; }
  double to_double() const;
};

Constant parse_constant(Lexer& lexer);
uint64_t parse_integer(Lexer& lexer);

// The "+4" or "-8" that may follow an address, or else 0.
uint64_t parse_offset(Lexer& lexer);

}  // namespace ptxemu::ptx
