// What a report says of its run, beside the findings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"

namespace ptxemu {

struct RunSummary {
  std::optional<uint64_t> launches = 0;  // unknown for a stored report that does not say
  bool reached_emulator = false;
  KindSet checks_off;              // in any of its processes
  std::vector<std::string> notes;  // remarks that are no findings
  size_t suppressed = 0;           // how many findings were left out
  bool finished = true;            // the run has ended, and all its findings are in

  void add_note(std::string note);  // unless it is there
  void add(const RunSummary& part);
};

// A run's findings before they are folded: each process's in the order of their causes.
struct RunResults {
  std::vector<Finding> findings;
  RunSummary summary;

  void add(RunResults part);
};

std::vector<FindingKind> kinds_in(const KindSet& kinds);
KindSet kinds_not_in(const KindSet& kinds);

}  // namespace ptxemu
