#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/result.h"

namespace ptxemu {

struct ProcessEnd {
  int status = 0;  // as a shell gives it: 128 and the signal's number, if one killed it
  std::optional<int> signal;

  bool was_killed() const;  // from outside, unlike by a crash
};

struct JobEnd {
  ProcessEnd program;
  std::optional<int> interruption;        // a signal that ended the wait for its background processes
  std::vector<std::string> left_running;  // "sleep (4242)"

  int status() const;
};

// The file that a shell would run for this name.
std::string find_program(const std::string& name);

// Runs a program with our environment and standard streams. Signals that would end us go to it instead.
ProcessEnd run_to_end(const std::string& path, std::vector<std::string> arguments);

// Also waits for what it leaves in the background: while `uses_cuda`, and then a little for others to start.
JobEnd run_job_to_end(const std::string& path, std::vector<std::string> arguments,
                      const std::function<bool()>& uses_cuda);

}  // namespace ptxemu
