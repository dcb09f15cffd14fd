// A file of known findings. Each line is a kind or `*`, and then at most one of
//   file:PATTERN[:LINE]    where the finding's location is
//   function:PATTERN       the kernel, or any function in the location's stack
//   inside:PATTERN...      the files of the instruction, and of all others that the finding names
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/checks/finding.h"
#include "support/result.h"

namespace ptxemu {

struct Suppression {
  std::optional<FindingKind> kind;
  std::string file;  // empty patterns, and line 0, match anything
  uint32_t line = 0;
  std::string function;
  std::vector<std::string> inside;
  bool is_scratch = false;  // those patterns are of `scratch:`

  bool matches(const Finding& finding) const;
};

Result<std::vector<Suppression>> parse_suppressions(const std::string& name, std::string_view text);
// After those of default.supp.
Result<std::vector<Suppression>> read_suppressions(const std::vector<std::string>& paths);

}  // namespace ptxemu
