#include "report/publish.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "report/page/page.h"
#include "report/process_reports.h"
#include "report/report.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxemu {
namespace {

bool use_color(ColorChoice choice) {
  if (choice != ColorChoice::Auto) return choice == ColorChoice::Always;
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return isatty(STDERR_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

Result<std::string> contents_of(const std::string& path, const Report& report, const ReportOptions& options) {
  if (path.ends_with(".json")) return to_json(report);
  if (path.ends_with(".sarif")) return to_sarif(report);
  if (!path.ends_with(".html")) {
    return Error{
        ErrorKind::BadInput, {}, fmt::format("--report takes a .json, .sarif or .html file, not {}", path)};
  }
  page::Extras extras;
  if (options.illustrate) options.illustrate(report, extras);
  return to_html(report, extras);
}

}  // namespace

Result<void> write_reports(const Report& report, const ReportOptions& options, int process_id) {
  for (const std::string& path : options.files) {
    const Result<std::string> contents = contents_of(path, report, options);
    if (!contents) return contents.error();
    if (auto written = write_file(report_path(path, process_id), *contents); !written) return written;
  }
  return {};
}

Result<void> prepare_report(const ReportOptions& options, int process_id) {
  if (const auto suppressions = read_suppressions(options.suppression_files); !suppressions) {
    return suppressions.error();
  }
  return write_reports({}, {.files = options.files}, process_id);
}

int publish(RunResults results, const ReportOptions& options, int process_id, int program_status,
            const std::function<void(const Report&)>& also) {
  const auto suppressions = read_suppressions(options.suppression_files);
  Report report =
      make_report(std::move(results.findings), suppressions ? *suppressions : std::vector<Suppression>{},
                  std::move(results.summary));
  report.sources = options.sources;
  write_all(STDERR_FILENO, to_text(report, use_color(options.color)));

  if (also) also(report);

  int status = report.count(Severity::Error) > 0 ? options.error_exit_code : 0;
  if (!suppressions) status = complain(suppressions.error());
  if (const auto written = write_reports(report, options, process_id); !written)
    status = complain(written.error());
  return program_status != 0 ? program_status : status;
}

int complain(const Error& error) {
  write_all(STDERR_FILENO, fmt::format("ptxemu: error: {}\n", printable(to_string(error))));
  return kExitBadUsage;
}

void print_note(const std::string& text) {
  write_all(STDERR_FILENO, fmt::format("ptxemu: note: {}\n", printable(text)));
}

}  // namespace ptxemu
