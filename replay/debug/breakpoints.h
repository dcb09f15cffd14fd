// Breakpoints, watchpoints and catchpoints.
#pragma once

#include <optional>
#include <string>

#include "emulator/checks/finding.h"
#include "replay/debug/language/expression.h"
#include "replay/debug/language/scopes.h"

namespace ptxemu::debug {

// Where a breakpoint is, as gdb calls it: a source line, or a function.
struct Linespec {
  std::string file;
  uint32_t line = 0;
  std::string function;
  bool is_kernel = false;

  // [FILE:]LINE or a function's name. A line without code moves down to the next that has some.
  static Linespec parse(const std::string& text, const std::string& default_file, CaptureCode& codes);
  bool covers(const Activation& activation) const;
  Activation first_line(CaptureCode& codes) const;
  bool may_be_in(const ModuleCode& code, const std::string& kernel) const;
};

// Memory is watched where it lay when the watchpoint was set, and a register in the thread that had the
// focus.
struct Watch {
  Expression expression;
  TypeRef type;  // null until a launch has given the expression a meaning
  std::optional<uint64_t> address;
  struct Owner {
    size_t launch = 0;
    BlockId block;
    std::optional<uint32_t> thread;  // none for shared memory
    const Activation* function = nullptr;
  };
  std::optional<Owner> owner;  // none for global memory

  bool overlaps(uint64_t start, uint64_t bytes) const {
    return address && start < *address + type->bytes && *address < start + bytes;
  }
};

struct Breakpoint {
  unsigned number = 0;
  std::string text;  // as the user would say it
  std::variant<Linespec, Watch, KindSet> what;
  std::optional<Expression> condition;
  std::string condition_text;
  bool enabled = true;
  bool temporary = false;
  uint64_t hits = 0;

  std::string title() const;  // "Breakpoint 2"
};

}  // namespace ptxemu::debug
