// What the device may do with parts of an allocation.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ptxemu {

enum class Protection : uint8_t { Open, ReadOnly, Closed };  // each is stricter than the one before

// A part that is not open. Those of an allocation are in order, and do not overlap.
struct ProtectedRange {
  uint64_t start = 0;
  uint64_t bytes = 0;
  Protection protection = Protection::Open;
};
using ProtectedRanges = std::vector<ProtectedRange>;

// The strictest of any of these bytes.
inline Protection protection_of(const ProtectedRanges& ranges, uint64_t start, uint64_t bytes) {
  Protection strictest = Protection::Open;
  auto range =
      std::ranges::partition_point(ranges, [&](auto& each) { return each.start + each.bytes <= start; });
  for (; range != ranges.end() && range->start < start + bytes; ++range)
    strictest = std::max(strictest, range->protection);
  return strictest;
}

inline bool allows(Protection protection, bool writes) {
  return protection == Protection::Open || (protection == Protection::ReadOnly && !writes);
}

}  // namespace ptxemu
