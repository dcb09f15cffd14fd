// The DWARF that `nvcc -G` puts into PTX, as a tree. A code address in it is a line of the PTX.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "frontend/module.h"

namespace ptxemu::debug {

// Where a variable is, while the code is at lines [low, high).
struct VariableLocation {
  uint64_t low = 0;
  uint64_t high = 0;
  std::string symbol;  // a PTX variable,
  std::string reg;     // or a register that holds the value, or with `indirect` its address
  bool indirect = false;
  uint64_t offset = 0;
  std::string unsupported;  // the first operation that is not understood
};

// Tags and attributes go by the standard's names, without DW_TAG_ and DW_AT_.
struct Die {
  std::string tag;
  std::string name;
  std::string linkage_name;
  std::map<std::string, uint64_t, std::less<>> numbers;
  std::vector<VariableLocation> locations;
  std::vector<const Die*> children;

  std::optional<uint64_t> number(std::string_view attribute) const;
  bool covers(uint32_t line) const;
  bool is_variable() const { return tag == "variable" || tag == "formal_parameter"; }
};

class Dwarf {
 public:
  // Empty if the module has none, or LLVM's reader is not installed.
  explicit Dwarf(const ptx::Module& module);

  const std::deque<Die>& entries() const { return entries_; }
  const Die* follow(const Die& entry, std::string_view attribute) const;
  // The entry that has the name and type of an inlined copy or of a definition.
  const Die& declaration_of(const Die& entry) const;
  // The function, inlined calls and blocks around a line, outermost first.
  std::vector<const Die*> scopes_at(uint32_t line) const;
  const std::vector<const Die*>& globals() const { return globals_; }

 private:
  class Builder;

  std::deque<Die> entries_;
  std::unordered_map<uint64_t, const Die*> by_offset_;
  std::vector<const Die*> functions_;
  std::vector<const Die*> globals_;
};

}  // namespace ptxemu::debug
