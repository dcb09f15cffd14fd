#include "emulator/machine/survey/precedent.h"

#include <algorithm>

namespace ptxemu {

bool Precedent::applies_to(std::span<const LogEntry> log, Survey& survey) {
  if (log.size() != entries_.size() || log.empty()) return false;
  for (const auto& [use, first] : firsts_) shifts_[use] = log[first].offset - entries_[first].offset;
  for (size_t i = 0; i < log.size(); ++i) {
    const LogEntry& old = entries_[i];
    if (log[i].pattern != old.pattern || log[i].lanes != old.lanes || log[i].source != old.source ||
        (uses_[i] != 0 && log[i].offset - old.offset != shifts_[uses_[i]]))
      return false;
  }
  for (CtaBytes::Stretch stretch : stretches_) {
    stretch.address += shifts_[stretch.use->id];
    CtaBytes::hand_over(stretch, survey);
  }
  misses_ = 0;
  patience_ = kLeastPatience;
  return true;
}

void Precedent::set(std::span<const LogEntry> log, std::span<const Probe> probes, const CtaBytes& bytes) {
  misses_ = 0;
  patience_ *= patience_ < UINT16_MAX ? 2 : 1;
  // What follows the first of these is no entry.
  if (std::ranges::any_of(
          log, [](const LogEntry& it) { return it.pattern->kind == AccessPattern::Kind::Scattered; }))
    return;
  entries_.assign(log.begin(), log.end());
  uses_.clear();
  firsts_.clear();
  for (const LogEntry& entry : log) {
    const uint32_t use = entry.is_sync() || !entry.lanes ? 0 : probes[entry.probe()].use->id;
    if (use != 0 && std::ranges::count(firsts_, use, &std::pair<uint32_t, uint32_t>::first) == 0)
      firsts_.emplace_back(use, uses_.size());
    uses_.push_back(use);
    if (use >= shifts_.size()) shifts_.resize(use + 1);
  }
  stretches_ = bytes.stretches();
}

}  // namespace ptxemu
