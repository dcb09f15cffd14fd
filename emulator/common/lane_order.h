#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>

#include "emulator/common/lanes.h"

namespace ptxemu {

// When each pair of a warp's lanes last synchronised.
class LaneOrder {
 public:
  uint64_t of_all() const { return all_; }
  bool partial() const { return partial_; }
  uint64_t between(unsigned lane, unsigned other) const {
    return partial_ ? std::max(all_, (*pairs_)[lane][other]) : all_;
  }
  void synchronise(LaneMask lanes, uint64_t now);

 private:
  using Row = std::array<uint64_t, kWarpSize>;

  uint64_t all_ = 0;
  bool partial_ = false;
  std::unique_ptr<std::array<Row, kWarpSize>> pairs_;
};

// Pairs from before the whole warp last synchronised are stale, but harmless: they are earlier than it.
inline void LaneOrder::synchronise(LaneMask lanes, uint64_t now) {
  if (lanes == LaneMask::all()) {
    all_ = now;
    partial_ = false;
    return;
  }
  if (!pairs_) pairs_ = std::make_unique<std::array<Row, kWarpSize>>();
  partial_ = true;
  Row pooled{};
  for (const unsigned other : ~lanes) {
    for (const unsigned lane : lanes) pooled[other] = std::max(pooled[other], (*pairs_)[lane][other]);
  }
  for (const unsigned lane : lanes) pooled[lane] = now;
  for (const unsigned lane : lanes) (*pairs_)[lane] = pooled;
}

}  // namespace ptxemu
