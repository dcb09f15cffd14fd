#pragma once

#include "report/journal.h"

namespace ptxemu {

struct ProcessFindings {
  int process = 0;
  std::vector<Finding> findings;
};

// What each run of a program has written so far. Unlike Journal::take, this leaves it there.
Result<std::vector<ProcessFindings>> read_process_logs(const Journal& journal);

}  // namespace ptxemu
