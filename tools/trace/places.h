// Source lines, names and values, as every way of printing a trace needs them.
#pragma once

#include <fmt/core.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/common/value_text.h"
#include "emulator/record/definitions.h"
#include "replay/query/datum.h"
#include "support/text.h"

namespace ptxemu::trace {

// A line of source, or of PTX for code without line information.
struct Line {
  const File* file = nullptr;  // null for a host call without line information
  uint32_t number = 0;

  bool operator==(const Line&) const = default;
};

class Places {
 public:
  explicit Places(const Definitions& definitions) : definitions_(definitions) {}

  const Definitions& definitions() const { return definitions_; }

  Line line_of(Id stack) const;
  Line line_of(Id program, const Instruction& instruction, Id stack) const;
  std::optional<std::string_view> text_of(const Line& line);

  std::string name_of(const Line& line);  // "scale.cu:12"
  std::string excerpt(const Line& line);  // its text, trimmed
  std::string fusion_note(Id program, const Op& op, Id stack);
  std::string title_of(Id kernel) const;                                   // "scale"
  std::string title_of(uint64_t launch, uint64_t child, Id kernel) const;  // "launch 3 of scale"
  std::string title_of(const Launch& it) const { return title_of(it.number, it.child, it.kernel); }

 private:
  const Definitions& definitions_;
  std::map<const File*, std::vector<std::string_view>> lines_;
  std::map<const File*, std::string> paths_;
};

// All text for people passes through here, so nothing of the user's reaches the terminal raw.
template <class... T>
std::string text_line(fmt::format_string<T...> format, T&&... values) {
  std::string text = printable(fmt::format(format, std::forward<T>(values)...));
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}
template <class... T>
void say(fmt::format_string<T...> format, T&&... values) {
  std::fputs(text_line(format, std::forward<T>(values)...).c_str(), stdout);
}

std::string shortened(std::string_view text, size_t most);

std::string to_string(const Datum& value);
std::string name_of(const Operand& operand);  // even if the PTX gives it none
// An argument of a launch: a number, or for a struct its bytes in hexadecimal.
std::string argument_text(const Launch& launch, const Variable& parameter);

}  // namespace ptxemu::trace
