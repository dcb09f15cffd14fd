// A report file with %p in its name is written once for each process that used CUDA.
#pragma once

#include "report/journal.h"
#include "report/publish.h"

namespace ptxemu {

std::string report_path(std::string pattern, int process_id);

// Writes those files from a journal, which `owner` has prepared reports for. Leaves the others in `options`.
Result<void> write_process_reports(const JournalContents& journal, int owner, ReportOptions& options);

}  // namespace ptxemu
