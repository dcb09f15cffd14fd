// From a run's journal to its reports, whether or not the journal's owner lives to the end.
//
// Report files start out unfinished. A watcher, which is a process of its own, keeps them up to date. The
// owner finishes them, or else the watcher adds the last findings once the owner has gone.
#pragma once

#include <optional>

#include "report/journal.h"
#include "report/publish.h"

namespace ptxemu {

struct RunReport {
  Journal journal;
  ReportOptions options;
  int owner = 0;                 // its process id
  std::optional<Journal> outer;  // of a run that this one is part of, which is told of its results

  // `own` is what the owner knows of the run. Returns the status to exit with.
  int publish(const RunSummary& own, int program_status, const ReportListener& also = {}) const;

  // For the watcher. `lifeline` is a pipe that only the owner holds open.
  void watch(int lifeline) const;
};

}  // namespace ptxemu
