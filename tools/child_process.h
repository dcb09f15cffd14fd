#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/result.h"

namespace ptxemu {

struct ProcessEnd {
  int status = 0;  // as a shell gives it: 128 and the signal's number, if one killed it
  std::optional<int> signal;
};

// The file that a shell would run for this name.
Result<std::string> find_program(const std::string& name);

// Runs a program with our environment and standard streams. Signals that would end us go to it instead.
Result<ProcessEnd> run_to_end(const std::string& path, std::vector<std::string> arguments);

}  // namespace ptxemu
