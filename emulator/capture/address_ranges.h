#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace ptxemu::capture {

// A set of addresses, as disjoint half-open ranges.
class AddressRanges {
 public:
  void clear() { ends_.clear(); }

  void add(uint64_t start, uint64_t end) {
    remove(start, end);
    if (start < end) ends_[start] = end;
  }

  void remove(uint64_t start, uint64_t end) {
    if (start >= end) return;
    split(start);
    split(end);
    ends_.erase(ends_.lower_bound(start), ends_.lower_bound(end));
  }

  // Calls `visit(start, end, inside)` for the parts of a range, in order.
  template <class Visit>
  void each_part(uint64_t start, uint64_t end, Visit visit) const {
    auto range = ends_.upper_bound(start);
    if (range != ends_.begin() && std::prev(range)->second > start) --range;
    for (; range != ends_.end() && range->first < end; ++range) {
      if (start < range->first) visit(start, range->first, false);
      const uint64_t stop = std::min(range->second, end);
      visit(std::max(start, range->first), stop, true);
      start = stop;
    }
    if (start < end) visit(start, end, false);
  }

 private:
  void split(uint64_t at) {
    const auto after = ends_.lower_bound(at);
    if (after == ends_.begin() || std::prev(after)->second <= at) return;
    const auto straddling = std::prev(after);
    ends_[at] = straddling->second;
    straddling->second = at;
  }

  std::map<uint64_t, uint64_t> ends_;  // by start
};

}  // namespace ptxemu::capture
