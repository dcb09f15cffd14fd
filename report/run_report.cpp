#include "report/run_report.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "report/report_file.h"
#include "support/files.h"

namespace ptxemu {
namespace {

// A report file with %p in its name is written once for each process that used CUDA.
class ProcessReports {
 public:
  // Takes those files out of `options`.
  ProcessReports(const JournalContents& contents, ReportOptions& options, int owner)
      : options_(options), owner_(owner) {
    const auto is_shared = [&](const std::string& pattern) {
      return contents.processes.empty() || path_for_process(pattern, owner) == pattern;
    };
    std::erase_if(options_.files, is_shared);
    std::erase_if(options.files, std::not_fn(is_shared));
    if (options_.files.empty()) return;
    for (const auto& [process, results] : contents.processes) results_[process].add(results);
    if (results_.size() > 1) options_.illustrate = nullptr;  // it has the capture of only one
  }

  Result<void> write(bool run_finished) const {
    for (auto [process, results] : results_) {
      results.summary.finished &= run_finished;
      const auto report = make_report(std::move(results), options_);
      if (!report) return report.error();
      if (auto written = write_reports(*report, options_, process); !written) return written;
    }
    if (results_.contains(owner_)) return {};
    for (const std::string& pattern : options_.files) unlink(path_for_process(pattern, owner_).c_str());
    return {};
  }

 private:
  ReportOptions options_;
  int owner_;
  std::map<int, RunResults> results_;
};

// Its suppressions hold for the outer run too.
void tell_outer_run(const Journal& outer, const Report& report) {
  outer.begin_process(report.summary);
  uint32_t told = 0;
  for (Finding finding : report.findings) {
    finding.cause = 0;  // they are in order already
    outer.add(EntryId{++told}, finding);
  }
}

// Trouble with the files is for the final report to complain of.
void write_so_far(const RunReport& run) {
  const auto contents = run.journal.read();
  if (!contents) return;
  ReportOptions options = run.options;
  options.illustrate = nullptr;
  const ProcessReports each(*contents, options, run.owner);
  auto report = make_report(contents->joined(), options);
  const auto lock = run.journal.lock_reports();
  if (!report || run.journal.was_reported()) return;
  report->summary.finished = false;
  static_cast<void>(write_reports(*report, options, run.owner));
  static_cast<void>(each.write(false));
}

}  // namespace

int RunReport::publish(const RunSummary& own, int program_status, const ReportListener& also) const {
  const auto lock = journal.lock_reports();
  const auto contents = journal.read();
  if (!contents) return complain(contents.error());
  RunResults results = contents->joined();
  results.summary.add(own);

  ReportOptions shared = options;
  const ProcessReports each(*contents, shared, owner);
  Result<void> written;
  const int status =
      ptxemu::publish(std::move(results), shared, owner, program_status, [&](const Report& report) {
        if (outer) tell_outer_run(*outer, report);
        written = each.write(report.summary.finished);
        if (also) also(report);
      });
  journal.mark_reported();
  if (written) return status;
  complain(written.error());
  return program_status != 0 ? program_status : kExitBadUsage;
}

void RunReport::watch(int lifeline) const {
  using namespace std::chrono;
  constexpr int kRestPerWork = 10;  // so that a long run spends little on reports
  constexpr milliseconds kLeastRest{50};
  uint64_t bytes_seen = 0;
  milliseconds rest = kLeastRest;
  for (pollfd ended{lifeline, POLLIN, 0};
       poll(&ended, 1, options.files.empty() ? -1 : static_cast<int>(rest.count())) <= 0;) {
    const auto start = steady_clock::now();
    if (const uint64_t bytes = journal.bytes(); std::exchange(bytes_seen, bytes) != bytes)
      write_so_far(*this);
    rest = std::max(kLeastRest, duration_cast<milliseconds>(steady_clock::now() - start) * kRestPerWork);
  }
  if (journal.was_reported()) return;
  RunReport last = *this;
  last.options.illustrate = nullptr;  // a launch may be endless, and nobody is left to stop its replay
  const auto contents = journal.read();
  last.options.quiet |= !contents || contents->joined().findings.empty();
  last.publish({.finished = false}, 0);
}

}  // namespace ptxemu
