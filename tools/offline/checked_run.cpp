#include "tools/offline/checked_run.h"

#include <fmt/core.h>
#include <unistd.h>

#include "report/json.h"
#include "report/report.h"
#include "runtime/stopping.h"
#include "support/text.h"
#include "tools/offline/schedule_report.h"

namespace ptxemu {
namespace {

// A capture or a PTX file may be a stranger's, so what its kernels print is shown as text.
void print_lines(std::FILE* file, const std::string& text) {
  if (isatty(fileno(file)) == 0) {
    std::fwrite(text.data(), 1, text.size(), file);
  } else {
    for (const std::string_view line : split_lines(text)) fmt::print(file, "{}\n", printable(line));
  }
  std::fflush(file);
}

// The machine has one fault for all kernels that do not end.
const char* name_of_ending(Fault fault, const RunOptions& options) {
  const bool may_be_cut_off = process_is_interrupted() || options.emulator.timeout != Seconds::zero();
  return fault == Fault::Deadlock && may_be_cut_off ? "hang" : name_of(fault);
}

void print_json(const Report& report, const std::vector<LaunchSummary>& launches, const RunOptions& options) {
  Json json = Json::parse(to_json(report));
  json["launches"] = Json::array();
  for (const LaunchSummary& launch : launches) {
    Json entry = {{"launch", launch.number}, {"kernel", demangle(launch.kernel)}};
    if (launch.result.fault) entry["fault"] = name_of_ending(*launch.result.fault, options);
    if (launch.matches_capture) entry["matches_capture"] = *launch.matches_capture;
    if (!launch.result.standard_output.empty()) entry["output"] = launch.result.standard_output;
    if (launch.schedules) entry["schedules"] = *launch.schedules;
    json["launches"].push_back(std::move(entry));
  }
  fmt::print("{}", pretty(json));
}

}  // namespace

CheckedRun::CheckedRun(const RunOptions& options, bool json)
    : options_(options),
      json_(json),
      report_(options),
      log_(options.checks, [this](const auto& record) { record(report_.journal()); }) {
  log_.lists_dropped_nans = options.report.lists_dropped_nans;
  report_.journal().begin_process(
      {.checks_off = KindSet::all() - (options.on_device ? KindSet{FindingKind::Nan} : options.checks)});
}

void CheckedRun::add(LaunchSummary launch) {
  if (!json_) print_lines(stdout, std::exchange(launch.result.standard_output, ""));
  print_lines(stderr, std::exchange(launch.result.standard_error, ""));
  if (launch.schedules && !json_)
    print_lines(stdout, text_of(*launch.schedules, launch.number, launch.kernel));
  log_.count(Counted::Launches);
  launches_.push_back(std::move(launch));
}

int CheckedRun::finish(bool is_complete) {
  note_unused_overrides(options_);
  bool faulted = false;
  for (const LaunchSummary& launch : launches_) {
    if (!launch.result.fault) continue;
    faulted = true;
    log_.note(fmt::format("launch {} of {} stopped early: {}", launch.number,
                          bare_name(demangle(launch.kernel)),
                          name_of_ending(*launch.result.fault, options_)));
  }
  const int status =
      report_.run().publish({.finished = is_complete && !interrupted_status()}, 0, [&](const Report& report) {
        if (json_) print_json(report, launches_, options_);
      });
  return interrupted_status().value_or(status == 0 && faulted ? options_.report.error_exit_code : status);
}

}  // namespace ptxemu
