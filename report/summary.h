// What a report says of its run, beside the findings.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/checks/finding.h"

namespace ptxemu {

// One of `count` shares of a replay.
struct Shard {
  uint64_t index = 0;  // from 0
  uint64_t count = 1;
  bool divides_blocks = false;  // of the only launch
};

struct RunSummary {
  std::string program;                   // its first that used CUDA
  std::optional<uint64_t> launches = 0;  // unknown for a stored report that does not say
  uint64_t library_calls = 0;
  bool reached_emulator = false;
  KindSet checks_off;                  // in any of its processes
  std::set<std::string> notes;         // remarks that are no findings
  size_t suppressed = 0;               // how many findings were left out
  bool finished = true;                // the run has ended, and all its findings are in
  bool ran_out_of_memory = false;      // ptxemu did, not the device
  std::set<std::string> dropped_nans;  // the lines at which some were born, and came to nothing

  void add(const RunSummary& part);

  static auto fields(auto& it) {
    return std::tie(it.program, it.launches, it.library_calls, it.reached_emulator, it.checks_off, it.notes,
                    it.suppressed, it.finished, it.ran_out_of_memory, it.dropped_nans);
  }
};

// A run's findings before they are folded: each process's in the order of their causes.
struct RunResults {
  std::vector<Finding> findings;
  RunSummary summary;

  void add(RunResults part);
};

}  // namespace ptxemu
