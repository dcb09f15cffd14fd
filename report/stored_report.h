// A JSON report, read back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "report/summary.h"
#include "support/result.h"

namespace ptxemu {

struct StoredReport {
  std::string path;
  std::vector<Finding> findings;
  RunSummary summary;
  std::map<std::string, std::map<uint32_t, std::string>> excerpts;  // by file and line
  std::optional<Shard> shard;
};

Result<StoredReport> read_report(const std::string& path);

}  // namespace ptxemu
