// A parsed PTX module. Scopes are resolved: names that shadow each other have their own indices.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontend/instruction.h"
#include "frontend/types.h"

namespace ptxemu::ptx {

enum class Linkage : uint8_t { Internal, Visible, Extern, Weak, Common };

// An address inside an initialiser, known only once the module is loaded.
struct Relocation {
  uint64_t offset = 0;  // in the initialiser
  uint8_t bytes = 8;
  uint8_t first_byte = 0;  // 0xFF00(name) takes one byte of the address, from byte 1
  bool generic = false;    // generic(name)
  Operand target;          // a ModuleVariable, Variable or Function, with its addend
};

// What a kernel's parameter says it points to: .ptr.global.align 16.
struct Pointee {
  Space space = Space::Generic;
  uint32_t alignment = 0;  // 0 if not given
};

using Uuid = std::array<uint64_t, 2>;

struct Variable {
  std::string name;
  Space space = Space::Global;
  Linkage linkage = Linkage::Internal;
  Type type = Type::B8;
  uint8_t vector = 1;
  std::vector<uint64_t> dimensions;
  uint64_t bytes = 0;      // 0 for an array of unknown size
  uint32_t alignment = 1;  // as declared, else the type's own
  bool managed = false;
  std::vector<uint8_t> initializer;  // may be shorter than `bytes`: the rest is zero
  std::vector<Relocation> relocations;
  uint32_t line = 0;
  std::optional<Pointee> pointee;
  std::optional<Uuid> unified;
  std::vector<std::pair<std::string, std::string>> properties;  // an opaque variable's initialiser
  // nvcc puts all of a function's local variables in one. With -G, DWARF tells of the arrays among them.
  std::vector<Variable> arrays;
  std::optional<uint64_t> offset;  // of such an array
};

// Only registers that an instruction names are listed, so `.reg .b32 %r<1000000>` costs nothing.
struct Register {
  std::string name;
  Type type = Type::B32;
  uint8_t vector = 1;
  bool nested = false;  // declared in an inner block, so its name may not be unique
};

struct Label {
  std::string name;
  uint32_t instruction = 0;  // the one that follows; the body's size at its end
};

// .branchtargets or .calltargets.
struct TargetList {
  std::string name;
  std::vector<Operand> targets;  // Labels or Functions
};

using Directives = std::map<std::string, std::vector<uint32_t>, std::less<>>;

// .callprototype
struct Prototype {
  std::string name;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  Directives directives;
};

struct Pragma {
  std::string text;
  uint32_t instruction = 0;  // in a body, the one that follows
};

struct Function {
  std::string name;
  bool is_kernel = false;
  bool defined = false;  // a declaration and its definition are one Function
  Linkage linkage = Linkage::Internal;
  std::vector<Operand> results;     // each a Variable in .param space, or a Register
  std::vector<Operand> parameters;  // likewise
  Directives directives;            // "maxntid", "reqntid", "noreturn"

  std::vector<Register> registers;
  std::vector<Variable> variables;  // parameters, and those of every scope in the body
  std::vector<Label> labels;
  std::vector<TargetList> target_lists;
  std::vector<Prototype> prototypes;
  std::vector<Instruction> body;
  uint32_t line = 0;

  // Set by .alias. Operands in this module already name the function that is meant.
  std::optional<uint32_t> alias_of;
  std::optional<Uuid> unified;
  std::vector<Pragma> header_pragmas;
  std::vector<Pragma> pragmas;
};

// A .loc directive. Equal ones share an index.
struct Location {
  uint32_t file = 0;  // a key of Module::files
  uint32_t line = 0;
  uint32_t column = 0;
  std::string function;        // the mangled name of the inlined function, if this is inside one
  uint32_t inlined_at = 0;     // the location of its call, or 0
  std::string function_label;  // where .debug_str holds `function`: a label, plus `function_offset`
  uint32_t function_offset = 0;
};

// A .section of DWARF data.
struct Section {
  struct Mark {
    std::string name;
    uint64_t offset = 0;
  };
  // The items from `offset` to the next run were written with this size.
  struct Run {
    uint64_t offset = 0;
    uint8_t item_bytes = 1;
  };
  // An item that is `symbol - minus + addend`; its bytes in `data` are zero. A symbol is a label in code or
  // in a section, a section, a variable or a function.
  struct Reference {
    uint64_t offset = 0;
    std::string symbol;
    std::string minus;
    int64_t addend = 0;
  };

  std::string name;  // ".debug_info"
  std::vector<uint8_t> data;
  std::vector<Mark> labels;  // these three are sorted by offset
  std::vector<Run> runs;
  std::vector<Reference> references;
};

// What .file may add to a name.
struct FileStamp {
  uint64_t modified = 0;  // a time_t
  uint64_t bytes = 0;
};

struct Module {
  std::string name;  // the file that it came from, for messages
  std::string text;
  uint32_t version_major = 0;
  uint32_t version_minor = 0;
  std::vector<std::string> targets;  // "sm_90a", "debug"
  uint32_t address_bits = 32;

  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<uint32_t, std::string> files;
  std::vector<Location> locations{1};
  std::map<uint32_t, FileStamp> file_stamps;
  std::vector<Section> sections;
  std::vector<Pragma> pragmas;
};

// The variable whose address an operand is, or null.
inline const Variable* variable_of(const Module& module, const Function& function, const Operand& operand) {
  if (operand.kind == Operand::Kind::Variable) return &function.variables[operand.index];
  return operand.kind == Operand::Kind::ModuleVariable ? &module.variables[operand.index] : nullptr;
}

}  // namespace ptxemu::ptx
