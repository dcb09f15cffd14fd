// One parsed instruction, with every name resolved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/types.h"

namespace ptxemu::ptx {

enum class Access : uint8_t { Read, Write, ReadWrite };

struct Operand {
  enum class Kind : uint8_t {
    Register,        // Function::registers[index]
    Special,         // %tid and its kin: `name`, without the percent sign or a component
    Integer,         // `value`; WARP_SZ and constant expressions are already folded
    Float32,         // `value` holds the bits
    Float64,         // `value` holds the bits; decimal literals are of this kind
    Variable,        // the address of Function::variables[index], plus `value`
    ModuleVariable,  // the address of Module::variables[index], plus `value`
    Function,        // Module::functions[index]
    Label,           // Function::labels[index]
    TargetList,      // Function::target_lists[index]
    Prototype,       // Function::prototypes[index]
    Sink,            // _
    Address,         // [elements[0] + value], then any further elements, as in [texture, {x, y}]
    Vector,          // {elements}
    Pair,            // elements[0]|elements[1]
    List,            // (elements), in a call
  };

  Kind kind = Kind::Sink;
  // What the instruction's form says of this operand. Elements carry their own: those of
  // `ld.v4.f32 {a, b, c, d}` are f32 and those of `mov.b64 {lo, hi}` are b32.
  Access access = Access::Read;
  Type type = Type::None;
  bool negated = false;    // !%p, or -%r in vmad
  int8_t component = -1;   // .x to .w of a vector register or of a special one
  bool plus_zero = false;  // an Address written [a+0], which ptxas -g compiles differently from [a]
  uint32_t index = 0;
  uint64_t value = 0;
  std::string_view name;  // a special register, or a video selector such as "b3210"; never dangles
  std::vector<Operand> elements;
};

enum class Rounding : uint8_t { None, Rn, Rz, Rm, Rp, Rna, Rs, Rni, Rzi, Rmi, Rpi };

enum class Comparison : uint8_t {
  None,
  Eq,
  Ne,
  Lt,
  Le,
  Gt,
  Ge,
  Lo,
  Ls,
  Hi,
  Hs,
  Equ,
  Neu,
  Ltu,
  Leu,
  Gtu,
  Geu,
  Num,
  Nan
};

std::string_view name_of(Rounding rounding);  // without the dot; empty for None
std::string_view name_of(Comparison comparison);
std::optional<Rounding> rounding_named(std::string_view name);
std::optional<Comparison> comparison_named(std::string_view name);

struct Form;

struct Instruction {
  const Form* form = nullptr;  // null if no row of the table fits; `problem` then says why
  std::string problem;
  std::string_view opcode;    // the first word alone: "ld", "cp", "mbarrier"
  std::string_view spelling;  // the whole mnemonic as written; the printer takes only its order from it

  // The dotted words after the opcode. Each lands in exactly one of these fields.
  std::vector<Type> types;       // in the order written: for cvt, the result's and then the source's
  Space space = Space::Generic;  // the first one named; a second one, as in cp.async, is a flag
  Rounding rounding = Rounding::None;
  Comparison comparison = Comparison::None;  // of set, setp and vset only: mul.lo has the flag "lo"
  uint8_t vector = 1;                        // .v2, .v4, .v8
  std::vector<std::string_view> flags;       // all the rest, without dots: "ftz", "wide", "L2::128B"

  std::optional<Operand> guard;  // @%p or @!%p
  std::vector<Operand> operands;

  uint32_t line = 0;  // in the PTX text
  uint32_t column = 0;
  uint32_t location = 0;  // Module::locations[location]; 0 if no .loc governs it

  std::string_view name() const { return opcode; }  // for messages
  Type type() const { return types.empty() ? Type::None : types.front(); }
  bool has(std::string_view flag) const;
  bool is_one_of(std::initializer_list<std::string_view> opcodes) const;
};

}  // namespace ptxemu::ptx
