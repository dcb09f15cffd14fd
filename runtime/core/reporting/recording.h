// --trace and --capture, for the process that this is.
#pragma once

#include <memory>

#include "emulator/capture/capturer.h"
#include "emulator/record/recorder.h"
#include "runtime/core/reporting/finding_log.h"
#include "runtime/run_options.h"

namespace ptxemu::runtime {

capture::Surroundings capture_surroundings(const RunOptions& options);

// A recording that cannot be started gets an error message, and the run goes on without it.
class Recording {
 public:
  void start(const RunOptions& options, Emulator& emulator);

  void finish(FindingLog& log);
  void abandon();  // for a child of fork

 private:
  class Matches;

  std::shared_ptr<Matches> matches_;
  std::unique_ptr<trace::Recorder> trace_;
  std::unique_ptr<capture::Capturer> capture_;
};

}  // namespace ptxemu::runtime
