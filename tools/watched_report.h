// The report of a command that runs kernels, and the process that completes it if the command is killed.
#pragma once

#include <sys/types.h>

#include <memory>

#include "report/run_report.h"
#include "runtime/run_options.h"

namespace ptxemu {

class WatchedReport {
 public:
  // Fails now on a report or recording that could not be written. It forks, so call it before any thread
  // starts.
  explicit WatchedReport(const RunOptions& options);
  WatchedReport(const WatchedReport&) = delete;
  WatchedReport& operator=(const WatchedReport&) = delete;
  ~WatchedReport();

  const RunReport& run() const { return run_; }
  const Journal& journal() const { return run_.journal; }

 private:
  RunReport run_;
  pid_t watcher_ = -1;
  int pipe_ = -1;  // the watcher sees it close when we end
};

}  // namespace ptxemu
