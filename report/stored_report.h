// A JSON report, read back.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "support/result.h"

namespace ptxemu {

struct StoredReport {
  struct Shard {
    uint64_t index = 0;
    uint64_t count = 1;
    bool finished = false;
  };

  std::string path;
  std::vector<Finding> findings;
  size_t suppressed = 0;
  std::map<std::string, std::map<uint32_t, std::string>> excerpts;  // by file and line
  std::optional<Shard> shard;
};

Result<StoredReport> read_report(const std::string& path);

}  // namespace ptxemu
