#include "report/process_reports.h"

#include <unistd.h>

#include <algorithm>

#include "report/report.h"

namespace ptxemu {

std::string report_path(std::string pattern, int process_id) {
  const size_t at = pattern.find("%p", pattern.rfind('/') + 1);
  return at == std::string::npos ? pattern : pattern.replace(at, 2, std::to_string(process_id));
}

Result<void> write_process_reports(const JournalContents& journal, int owner, ReportOptions& options) {
  const auto is_shared = [&](const std::string& pattern) { return report_path(pattern, owner) == pattern; };
  if (std::ranges::all_of(options.files, is_shared)) return {};
  const auto suppressions = read_suppressions(options.suppression_files);
  if (!suppressions) return suppressions.error();

  std::map<int, RunResults> findings_of;
  for (const auto& [process, results] : journal.processes) findings_of[process].add(results);
  if (findings_of.empty()) return {};

  ReportOptions each = options;
  std::erase_if(each.files, is_shared);
  std::erase_if(options.files, std::not_fn(is_shared));
  if (findings_of.size() > 1) each.illustrate = nullptr;  // it has the capture of only one
  for (const std::string& pattern : each.files) unlink(report_path(pattern, owner).c_str());
  for (auto& [process, results] : findings_of) {
    Report report = make_report(std::move(results.findings), *suppressions, results.summary);
    report.sources = options.sources;
    if (auto written = write_reports(report, each, process); !written) return written;
  }
  return {};
}

}  // namespace ptxemu
