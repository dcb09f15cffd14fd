#pragma once

#include <map>
#include <utility>
#include <vector>

#include "emulator/checks/race/race_listener.h"
#include "emulator/checks/race/stamp.h"

namespace ptxemu::race {

// Accesses that a full cell has dropped for one that is not ordered after them. A race is found without them,
// but a RaceListener wants every thread.
class EvictedAccesses {
 public:
  explicit EvictedAccesses(RaceListener& listener) : listener_(listener) {}

  bool wants_all_of(const Op& op) const { return listener_.wants_all_of(op); }

  void add(const std::byte* cell, bool is_read, Stamp stamp) {
    if (size_ == kMostStamps) return listener_.on_overflow();
    stamps_[{cell, is_read}].push_back(stamp);
    ++size_;
  }

  std::vector<Stamp> take(const std::byte* cell, bool reads) {
    auto entry = stamps_.extract({cell, reads});
    if (!entry) return {};
    size_ -= entry.mapped().size();
    return std::move(entry.mapped());
  }

  void forget(const std::byte* start, uint64_t bytes) {
    const auto end = stamps_.lower_bound({start + bytes, false});
    for (auto at = stamps_.lower_bound({start, false}); at != end; at = stamps_.erase(at))
      size_ -= at->second.size();
  }

 private:
  static constexpr size_t kMostStamps = 8 << 20;

  RaceListener& listener_;
  std::map<std::pair<const std::byte*, bool>, std::vector<Stamp>> stamps_;
  size_t size_ = 0;
};

}  // namespace ptxemu::race
