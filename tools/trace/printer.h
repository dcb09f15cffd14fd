// How `ptxemu trace` prints what it reads: as text, or as JSON.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "emulator/record/search.h"

namespace ptxemu::trace {

// The text goes to standard output as it is made.
class Printer {
 public:
  explicit Printer(const Trace& trace) : trace_(trace) {}
  virtual ~Printer() = default;

  virtual void print(const Event& event) = 0;
  virtual void print(const Visit& visit) = 0;
  virtual void print(const Match& match) = 0;
  virtual void finish(const std::optional<Tally>& tally) = 0;  // of a search that ran to its end

 protected:
  // A line of source, or of PTX for code without line information.
  struct Line {
    const File* file = nullptr;  // null for a host call without line information
    uint32_t number = 0;

    bool operator==(const Line&) const = default;
  };

  Line line_of(Id stack) const;
  Line line_of(const Step& step, const Instruction& instruction, Id stack) const;
  std::optional<std::string_view> text_of(const Line& line);
  const std::string& kernel_name(const Launch& launch) const;  // mangled

  const Trace& trace_;

 private:
  std::map<const File*, std::vector<std::string_view>> lines_;
};

std::unique_ptr<Printer> make_text_printer(const Trace& trace, std::string target);
// `list` names the document's array.
std::unique_ptr<Printer> make_json_printer(const Trace& trace, std::string_view list);

std::string name_of(const Operand& operand);  // even if the PTX gives it none
// An argument of a launch: a number, or for a struct its bytes in hexadecimal.
std::string argument_text(const Launch& launch, const Variable& parameter);

}  // namespace ptxemu::trace
