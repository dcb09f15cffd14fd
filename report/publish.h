// The end of a run: print the findings, write the report files, and decide the exit status.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "report/source_lines.h"
#include "report/summary.h"
#include "support/result.h"

namespace ptxemu {

struct Report;
namespace page {
struct Extras;
}

inline constexpr int kExitBadUsage = 2;

enum class ColorChoice : uint8_t { Auto, Always, Never };

using Illustrator = std::function<void(const Report&, page::Extras&)>;
using ReportListener = std::function<void(const Report&)>;

struct ReportOptions {
  std::vector<std::string> files;  // each ends in .json, .sarif or .html; %p stands for the process id
  std::vector<std::string> suppression_files;
  ColorChoice color = ColorChoice::Auto;
  bool quiet = false;  // no closing line
  bool lists_dropped_nans = false;
  int error_exit_code = 1;
  std::optional<Shard> shard;
  SourceReader sources;
  Illustrator illustrate;  // for .html
};

// Fails now on whatever would make publish() fail, and leaves each report file empty and unfinished.
Result<void> prepare_report(const ReportOptions& options, int process_id);

Result<Report> make_report(RunResults results, const ReportOptions& options);
Result<void> write_reports(const Report& report, const ReportOptions& options, int process_id);

// Returns the status to exit with. `also` is shown the report too.
int publish(RunResults results, const ReportOptions& options, int process_id, int program_status,
            const ReportListener& also = {});

// Prints "ptxemu: error: ..." and returns kExitBadUsage.
int complain(const Error& error);
void print_note(const std::string& text);

}  // namespace ptxemu
