// Races in tensor memory. PTX ISA, "Memory Consistency Model for 5th generation of TensorCore operations".
//
// An access there is ordered before another thread's if it is known to be complete, by a tcgen05.wait or
// tcgen05.commit, and each side has its tcgen05.fence. Accesses take whole columns of 16 lanes, so a cell is
// that large. It is wider than the manual where a device is, and common code counts on it:
//  - One warp's mma, cp and shift run in order, whatever their accumulators.
//  - A warp's store follows its own loads and stores.
//  - CUTLASS's and Triton's kernels leave out the fences, and the waits for loads and for stores that no
//  product takes.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/reporter.h"
#include "emulator/common/address_map.h"

namespace ptxemu::race {

class TensorMemoryOrder {
 public:
  TensorMemoryOrder(Accessors& accessors, Order& order, Reporter& reporter, bool reports_harmless)
      : accessors_(accessors), order_(order), reporter_(reporter), reports_harmless_(reports_harmless) {}

  void forget(const Cta& cta) { pairs_.erase(&cta); }  // when it starts
  void check(const TensorMemoryEvent& event);

 private:
  enum Queue : uint8_t { kLoads, kStores, kProducts, kQueuesOfWarp };
  static constexpr unsigned kPairWarps = 2 * kMaxThreadsPerBlock / kWarpSize;
  static constexpr unsigned kGroups = kTensorMemoryLanes / TensorCells::kGroupLanes;

  // Where some lanes of a warp were in their program.
  struct Point {
    Time time = 0;  // 0 if they have not come there
    LaneMask lanes;
  };
  struct Issued {
    Stamp stamp;
    Point awaited;
    Point fenced;
  };
  struct IssuedBy {
    std::vector<Issued> all;
    std::array<uint32_t, kPairWarps> acquired{};  // by warp: how many it knew of at its last fence
  };
  struct Reference {
    uint32_t number = 0;  // from 1
    uint8_t warp = 0;     // in the pair
    Queue queue = kLoads;

    bool operator==(const Reference&) const = default;
  };
  struct CellHistory {
    Reference write;
    std::array<Reference, 3> reads;  // by different warps

    bool operator==(const CellHistory&) const = default;
  };
  // Two CTAs that can reach each other's.
  struct Pair {
    std::array<std::array<IssuedBy, kQueuesOfWarp>, kPairWarps> warps;
    std::array<std::vector<CellHistory>, 2> cells;
  };

  void access(Pair& pair, const TensorMemoryEvent& event, uint8_t warp);
  void acquire(Pair& pair, const TensorMemoryEvent& event, uint8_t warp) const;
  void compare(const Pair& pair, Reference earlier, const TensorMemoryEvent& event, Reference later,
               uint32_t offset) const;

  Accessors& accessors_;
  Order& order_;
  Reporter& reporter_;
  const bool reports_harmless_;
  std::unordered_map<const Cta*, Pair> pairs_;  // by the first of the two
};

}  // namespace ptxemu::race
