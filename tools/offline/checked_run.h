// What `replay` and `launch` share: kernels run in the command's own process, and it reports as `run` does.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "replay/schedules/schedules.h"
#include "runtime/core/reporting/finding_log.h"
#include "tools/watched_report.h"

namespace ptxemu {

struct LaunchSummary {
  uint64_t number = 0;
  std::string kernel;
  LaunchResult result;
  std::optional<bool> matches_capture;
  std::optional<ScheduleVerdict> schedules;
};

class CheckedRun {
 public:
  // Fails now on a report or recording that could not be written.
  CheckedRun(const RunOptions& options, bool json);

  runtime::FindingLog& findings() { return log_; }
  void add(LaunchSummary launch);       // prints what the kernel printed, unless that waits for the JSON
  int finish(bool is_complete = true);  // reports, and returns the exit status

 private:
  const RunOptions& options_;
  const bool json_;
  const WatchedReport report_;
  runtime::FindingLog log_;
  std::vector<LaunchSummary> launches_;
};

}  // namespace ptxemu
