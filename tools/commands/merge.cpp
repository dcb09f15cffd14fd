// ptxemu merge: makes one report of many.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "report/report.h"
#include "report/stored_report.h"
#include "runtime/run_options.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = R"(Usage: ptxemu merge REPORT.json... [OPTIONS]

Makes one report of those that shards, tests or processes wrote. A bug that several met is one finding.
Each run must have finished, and the reports of `replay --shard` must all be there.
)";

// A lost job must not look like a clean one.
void check_whole(const std::vector<StoredReport>& reports) {
  std::optional<uint64_t> count;
  std::set<uint64_t> present;
  for (const StoredReport& report : reports) {
    if (!report.summary.finished)
      throw CommandError("{} is of a {} that did not finish", report.path, report.shard ? "shard" : "run");
    if (!report.shard) continue;
    if (std::exchange(count, report.shard->count).value_or(report.shard->count) != report.shard->count)
      throw CommandError("{} is one of {} shards, unlike the others", report.path, *count);
    if (!present.insert(report.shard->index).second)
      throw CommandError("{} is of the same shard as another report", report.path);
  }
  for (uint64_t index = 1; count && index <= *count; ++index) {
    if (!present.contains(index % *count)) {
      throw CommandError("the report of shard {}{}/{} is missing", index == *count ? "0 or " : "", index,
                         *count);
    }
  }
}

// A report may be a stranger's, so the only source is what it quotes.
std::string quoted_source(const std::vector<StoredReport>& reports, const std::string& path) {
  std::map<uint32_t, std::string> lines;
  for (const StoredReport& report : reports) {
    if (const auto file = report.excerpts.find(path); file != report.excerpts.end())
      lines.insert(file->second.begin(), file->second.end());
  }
  std::string text;
  uint32_t at = 1;
  for (const auto& [number, line] : lines) {
    if (number >= at) text.append(number - std::exchange(at, number), '\n').append(line);
  }
  return text;
}

int merge(const std::vector<std::string>& paths, ReportOptions options, bool json) {
  std::vector<StoredReport> reports;
  for (const std::string& path : paths) reports.push_back(must(read_report(path)));
  check_whole(reports);
  must(read_suppressions(options.suppression_files));
  std::ranges::stable_sort(reports, {},
                           [](const StoredReport& report) { return report.shard ? report.shard->index : 0; });

  RunResults results;
  for (StoredReport& report : reports) {
    if (report.shard && report.shard->divides_blocks && report.shard->index != 0)
      report.summary.launches = 0;  // all the shards ran the same one
    results.add({std::move(report.findings), report.summary});
  }
  options.sources = [&](const std::string& path) { return quoted_source(reports, path); };
  return publish(std::move(results), options, getpid(), 0, [&](const Report& report) {
    if (json) fmt::print("{}", to_json(report));
  });
}

int run(const Words& arguments) {
  RunOptions chosen;
  bool json = false;
  Options options;
  add_options(options, run_options(chosen), {"report", "suppress", "error-exitcode", "color", "quiet"});
  options.push_back(switch_option("json", "print the merged report as JSON", json));
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto paths = must(parse_options(options, arguments));
  if (paths.empty()) throw CommandError("expected reports: ptxemu merge REPORT.json... [OPTIONS]");
  return merge(paths, chosen.report, json);
}

}  // namespace

const Command kMerge{"merge", "Make one report of those that shards or tests wrote", run};

}  // namespace ptxemu
