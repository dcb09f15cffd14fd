// The options of a run. `ptxemu run` takes them from its arguments, and hands them to the library in
// PTXEMU_OPTIONS, which a program that is linked against the library may set for itself.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emulator/override/override.h"
#include "emulator/session.h"
#include "report/publish.h"
#include "support/options.h"
#include "support/result.h"

namespace ptxemu {

inline constexpr const char* kOptionsVariable = "PTXEMU_OPTIONS";

struct RunOptions : SessionOptions {
  RunOptions();

  Overrides overrides;
  ReportOptions report;
  bool on_device = false;
  std::string text;  // the same options for PTXEMU_OPTIONS, with paths that hold in any directory
  std::map<std::string, std::string> given;  // the last value of each, by name
};

// The table writes into `options`. A command may add rows of its own, or take only some.
Options run_options(RunOptions& options);

Result<RunOptions> parse_run_options(const std::vector<std::string>& words);
Result<RunOptions> parse_run_options_text(const std::string& text);  // words quoted as for a shell

// Readies the file of --trace and the folder of --capture, and tells the processes below this one so.
Result<void> prepare_recordings(const RunOptions& options);
bool recordings_are_prepared(const RunOptions& options);

void note_unused_overrides(const RunOptions& options);

}  // namespace ptxemu
