// Findings as the user sees them: one for each bug, less the suppressed ones.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "report/publish.h"
#include "report/suppressions.h"

namespace ptxemu {

struct Report {
  std::vector<Finding> findings;
  RunSummary summary;
  SourceReader sources;
  std::optional<Shard> shard;

  size_t count(Severity severity) const;
};

// Findings of one kind on one line fold into the first of them, which keeps its place in the order.
Report make_report(std::vector<Finding> findings, const std::vector<Suppression>& suppressions,
                   RunSummary summary = {});

std::string to_text(const Report& report, bool color);  // empty if there is nothing to say
std::string closing_line(const Report& report, bool color);
std::string to_text(const Finding& finding, const SourceReader& sources);
std::string to_json(const Report& report);
std::string to_sarif(const Report& report);

}  // namespace ptxemu
