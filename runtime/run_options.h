// The options of a run. `ptxemu run` takes them from its arguments, and hands them to the library in
// PTXEMU_OPTIONS, which a program that is linked against the library may set for itself.
#pragma once

#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/emulator.h"
#include "emulator/record/recorder.h"
#include "report/publish.h"
#include "support/result.h"

namespace ptxemu {

inline constexpr const char* kOptionsVariable = "PTXEMU_OPTIONS";

struct RunOptions {
  KindSet checks;
  EmulatorOptions emulator;
  ReportOptions report;
  trace::TraceOptions trace;
  std::string text;  // the same options for PTXEMU_OPTIONS, with paths that hold in any directory
};

Result<RunOptions> parse_run_options(const std::vector<std::string>& words);
Result<RunOptions> parse_run_options_text(const std::string& text);  // words quoted as for a shell
std::string run_options_help();

// Readies the file of --trace, if there is one, and tells the processes below this one that it is ready.
Result<void> prepare_trace(const RunOptions& options);
bool trace_is_prepared(const RunOptions& options);

}  // namespace ptxemu
