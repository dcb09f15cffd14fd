// The table of instruction forms: what PTX lets one write, and what each operand is.
#pragma once

#include <span>
#include <string_view>

#include "frontend/instruction.h"

namespace ptxemu::ptx {

// One row. An instruction takes the first row that both its modifiers and its operands fit.
//
// `syntax` is the opcodes, then the modifiers:
//   add|sub        either opcode            {.ftz}           optional
//   .hi|lo         one of these             {.xorsign.abs}   both or neither
//   .$rnd          one of a named set       .m64n*k16        * is a number
// Modifiers may come in any order, except that types, state spaces and layouts keep theirs.
//
// `operands` is a list. A plain name is a value that is read, of the instruction's first type.
//   =d  +d         written; read and written      #n           must be a constant
//   ~a             its register may be wider      -a           may be negated (predicates always may)
//   a:u32  a:1     of this type; of types[1]      a:wide       of twice the first type's width
//   [a]  [a, b]    an address                     d|p  d{|p}   paired with a written predicate
//   a?             optional                       a?flag       present exactly when that modifier is
//   a.part         may have a video selector      a:label      a label; a:targets is a list of them
//   a*4            a vector of four; for the other counts, see Count in notation.h
struct Form {
  std::string_view syntax;
  std::string_view operands;
};

struct NamedSet {
  std::string_view name;
  std::string_view words;
};

std::span<const NamedSet> named_sets();

std::span<const Form> arithmetic_forms();
std::span<const Form> conversion_forms();
std::span<const Form> memory_forms();
std::span<const Form> control_forms();
std::span<const Form> async_forms();
std::span<const Form> matrix_forms();
std::span<const Form> texture_forms();
std::span<const Form> video_forms();

}  // namespace ptxemu::ptx
