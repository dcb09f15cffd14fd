#include "report/publish.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "report/places.h"
#include "report/report_file.h"
#include "report/source_lines.h"
#include "support/files.h"
#include "support/sources.h"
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

void note_changed_sources(Report& report) {
  const auto look_at = [&](const Place& place) {
    if (has_source_line(place) && has_changed_since_build(own_frame(place)->file))
      report.summary.notes.insert(note_on_changed_source(own_frame(place)->file));
  };
  for (const Finding& finding : report.findings) {
    look_at(finding.location);
    for (const Related& note : finding.related) look_at(note.place);
  }
}

// nvcc gives an asm statement the line of an operand, which shows nothing of the instruction.
void move_to_start_of_asm(Place& place, SourceLines& sources) {
  if (!place.ptx || place.stack.empty()) return;
  SourceFrame& frame = place.stack.front();
  for (uint32_t number = frame.line; number != 0; --number) {
    const std::string text = sources.line(frame.file, number).value_or("");
    if (trimmed(text).starts_with(':') || trimmed(text).starts_with('"')) continue;
    const size_t start = text.find_first_not_of(" \t");
    const bool is_asm = trimmed(text).starts_with("asm") || trimmed(text).starts_with("__asm");
    if (is_asm && number != frame.line) std::tie(frame.line, frame.column) = std::pair(number, start + 1);
    return;
  }
}

Report report_with(RunResults results, const std::vector<Suppression>& suppressions,
                   const ReportOptions& options) {
  SourceLines sources(options.sources);
  for (Finding& finding : results.findings) {
    move_to_start_of_asm(finding.location, sources);
    for (Related& note : finding.related) move_to_start_of_asm(note.place, sources);
  }
  Report report = make_report(std::move(results.findings), suppressions, std::move(results.summary));
  report.sources = options.sources;
  report.shard = options.shard;
  note_changed_sources(report);
  return report;
}

}  // namespace

Result<Report> make_report(RunResults results, const ReportOptions& options) {
  const auto suppressions = read_suppressions(options.suppression_files);
  if (!suppressions) return suppressions.error();
  return report_with(std::move(results), *suppressions, options);
}

Result<void> write_reports(const Report& report, const ReportOptions& options, int process_id) {
  Result<void> all;
  for (const std::string& pattern : options.files) {
    auto written = write_report_file(path_for_process(pattern, process_id), report, options.illustrate);
    if (all) all = std::move(written);
  }
  return all;
}

Result<void> prepare_report(const ReportOptions& options, int process_id) {
  const auto empty = make_report({.summary = {.finished = false}}, options);
  if (!empty) return empty.error();
  for (const std::string& pattern : options.files) {
    if (auto allowed = check_report_file(path_for_process(pattern, process_id)); !allowed) return allowed;
  }
  return write_reports(*empty, {.files = options.files}, process_id);
}

int publish(RunResults results, const ReportOptions& options, int process_id, int program_status,
            const ReportListener& also) {
  const auto suppressions = read_suppressions(options.suppression_files);
  Report report =
      report_with(std::move(results), suppressions ? *suppressions : std::vector<Suppression>{}, options);
  const bool color = use_color(options.color);
  if (!write_standard_error(to_text(report, color) + (options.quiet ? "" : closing_line(report, color)))) {
    report.summary.finished = false;
    report.summary.notes.insert("standard error was closed before the run had ended");
  }

  int status = report.count(Severity::Error) > 0 ? options.error_exit_code : 0;
  if (!suppressions) status = complain(suppressions.error());
  if (const auto written = write_reports(report, options, process_id); !written)
    status = complain(written.error());
  if (also) also(report);
  if (report.summary.ran_out_of_memory) return kExitBadUsage;
  return program_status != 0 ? program_status : status;
}

int complain(const Error& error) {
  write_standard_error(fmt::format("ptxemu: error: {}\n", printable(to_string(error))));
  return kExitBadUsage;
}

void print_note(const std::string& text) {
  write_standard_error(fmt::format("ptxemu: note: {}\n", printable(text)));
}

}  // namespace ptxemu
