// C's expressions, without assignment, and with four additions:
//   %f7           a register
//   ARRAY:f32     a pointer to that type
//   (1,2,0)       coordinates, to compare with `block` and `thread`
//   VALUE@8       the array of 8 that starts at a value in memory
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxemu::debug {

struct Expression {
  enum class Kind : uint8_t {
    Number,
    Name,
    Unary,
    Binary,
    Choice,
    Index,
    Member,
    View,
    Cast,
    Call,
    Coordinates
  };

  Kind kind = Kind::Name;
  std::string text;  // the literal, name, operator, member, type or function
  std::vector<Expression> operands;
};

Expression parse_expression(std::string_view text);

}  // namespace ptxemu::debug
