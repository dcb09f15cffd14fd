// ptxemu findings-so-far PID: for the Python package, inside a run. Prints that process's JSON report, with
// the text of each finding.
#include "report/journal.h"
#include "report/json.h"
#include "report/report.h"
#include "runtime/run_options.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

int findings_so_far(const Words& arguments) {
  const auto journal = Journal::inherited();
  const char* given = std::getenv(kOptionsVariable);
  if (!journal || given == nullptr || arguments.size() != 1)
    throw CommandError("findings-so-far is for ptxemu's Python package to call, inside a run");
  RunResults own;
  const JournalContents contents = must(journal->read());
  for (const auto& [process, results] : contents.processes) {
    if (std::to_string(process) == arguments[0]) own.add(results);
  }
  const Report report = must(make_report(std::move(own), must(parse_run_options_text(given)).report));
  Json json = Json::parse(to_json(report));
  json["texts"] = Json::array();
  for (const Finding& finding : report.findings) json["texts"].push_back(to_text(finding, report.sources));
  fmt::print("{}", pretty(json));
  return 0;
}

}  // namespace

const Command kFindingsSoFar{"findings-so-far", "", findings_so_far};

}  // namespace ptxemu
