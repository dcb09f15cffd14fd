// The blocks and threads that a finding happened to, and how often.
#pragma once

#include <map>

#include "emulator/checks/finding.h"
#include "replay/replay.h"

namespace ptxemu {

struct Hits {
  void add(const Launch& launch, uint64_t cta, uint32_t thread);
  void add(const Site& site, LaneMask lanes);

  std::optional<LaunchConfig> config;  // none without hits
  std::map<uint64_t, uint64_t> by_cta;
  std::map<uint64_t, uint64_t> by_thread;
  bool is_partial = false;
};

// The threads on both sides of each race that the finding stands for.
Hits hits_of_race(const capture::Capture& capture, const capture::CapturedLaunch& launch,
                  const Finding& finding, const EmulatorOptions& options);

// Knows the sites whose findings a report folds into one, such as the copies of an unrolled line.
class FindingPlace {
 public:
  explicit FindingPlace(const Finding& finding) : finding_(finding) {}

  bool has(const Launch& launch) const;
  bool has(const Place& place) const;
  bool has(const Site& site);

 private:
  const Finding& finding_;
  std::shared_ptr<const Launch> launch_;  // whose ops are in `known_`
  std::map<std::pair<const Op*, std::vector<const Op*>>, bool> known_;
};

}  // namespace ptxemu
