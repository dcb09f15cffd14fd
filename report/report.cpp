#include "report/report.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "report/places.h"

namespace ptxemu {
namespace {

using BugKey = std::tuple<FindingKind, Severity, std::string, std::string>;

BugKey key_of(const Finding& finding) {
  // One line may need two things that we lack, and without a line only the message tells bugs apart.
  const bool vague = !has_source_line(finding.location) && !finding.location.ptx;
  const bool by_message = vague || finding.kind == FindingKind::Unsupported;
  return {finding.kind, finding.severity, identity_of(finding.location), by_message ? finding.message : ""};
}

// A library's kernel has no line of the user's. The nearest is the host's call that led to the launch.
void continue_stack_on_host(Finding& finding) {
  const auto is_users = [](const SourceFrame& frame) {
    return frame.line != 0 && !is_library_file(frame.file);
  };
  std::vector<SourceFrame>& stack = finding.location.stack;
  const auto launch = std::ranges::find(finding.related, "launch", &Related::role);
  if (std::ranges::any_of(stack, is_users) || launch == finding.related.end()) return;
  const std::vector<SourceFrame>& host = launch->place.stack;
  if (stack.empty() && (host.empty() || !is_script_file(host.back().file))) return;
  stack.insert(stack.end(), std::ranges::find_if(host, is_users), host.end());
}

// A loop, or code that was unrolled, gives the same note many times.
void drop_repeated_notes(Finding& finding) {
  std::set<std::tuple<std::string, std::string, std::string>> seen;
  std::erase_if(finding.related, [&](const Related& note) {
    const bool by_message = note.role != "consequence";
    return !seen.emplace(note.role, identity_of(note.place), by_message ? note.message : "").second;
  });
}

}  // namespace

size_t Report::count(Severity severity) const {
  return std::ranges::count(findings, severity, &Finding::severity);
}

Report make_report(std::vector<Finding> findings, const std::vector<Suppression>& suppressions,
                   RunSummary summary) {
  Report report{.summary = std::move(summary)};
  std::map<BugKey, size_t> index_of;
  std::set<BugKey> suppressed;
  for (Finding& finding : findings) {
    continue_stack_on_host(finding);
    if (std::ranges::any_of(suppressions, [&](const Suppression& rule) { return rule.matches(finding); })) {
      suppressed.insert(key_of(finding));
    } else if (const auto [at, is_new] = index_of.try_emplace(key_of(finding), report.findings.size());
               is_new) {
      report.findings.push_back(std::move(finding));
    } else {
      Finding& first = report.findings[at->second];
      first.count += finding.count;
      // What a fault stopped matters, whichever time it happened.
      std::ranges::copy_if(finding.related, std::back_inserter(first.related),
                           [](const Related& note) { return note.role == "skipped"; });
    }
  }
  std::ranges::for_each(report.findings, drop_repeated_notes);
  report.summary.suppressed += suppressed.size();
  return report;
}

}  // namespace ptxemu
