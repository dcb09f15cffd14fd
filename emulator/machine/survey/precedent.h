// Most CTAs of a simple kernel do what the last one did, further along in each object. A precedent is the log
// of one that passed, and the bytes that it touched. A log that repeats it needs no reading.
#pragma once

#include <span>
#include <vector>

#include "emulator/machine/survey/cta_bytes.h"

namespace ptxemu {

class Precedent {
 public:
  void forget() { entries_.clear(); }
  // If a CTA's whole log repeats it, hands that CTA's bytes to the survey.
  bool applies_to(std::span<const LogEntry> log, Survey& survey);

  // After a log that did not. Less and less often, where precedents are of no use.
  bool wants_another() { return ++misses_ >= patience_; }
  void set(std::span<const LogEntry> log, std::span<const Probe> probes, const CtaBytes& bytes);

 private:
  static constexpr uint32_t kLeastPatience = 2;

  std::vector<LogEntry> entries_;
  std::vector<uint32_t> uses_;                         // of each entry: its object's id, or 0
  std::vector<std::pair<uint32_t, uint32_t>> firsts_;  // each object's id, and its first entry
  std::vector<int64_t> shifts_;                        // by id
  std::vector<CtaBytes::Stretch> stretches_;
  uint32_t misses_ = 0;
  uint32_t patience_ = kLeastPatience;
};

}  // namespace ptxemu
