// What an AccessListener hears: memory accesses and synchronisation, a warp at a time, from the fast
// handlers. A launch without such a listener pays one test for each such op.
#pragma once

#include <cstdint>

#include "emulator/common/lanes.h"

namespace ptxemu {

class Cta;
class Warp;
struct Op;
struct OpForm;
struct Region;

enum class AccessKind : uint8_t { Read, Write, Update };
AccessKind kind_of(const OpForm& op);  // that has `OpInfo::memory`

// What tells a thread that an access is over.
enum class Completion : uint8_t {
  AtOnce,
  CopyGroup,  // cp.async.wait_group, or cp.async.mbarrier.arrive
  BulkGroup,  // cp.async.bulk.wait_group
  Mbarrier,
  ProductGroup,  // wgmma.wait_group, or tcgen05.commit
};

// Good accesses to one object in global, constant or shared memory, told before they are made. An
// asynchronous one is told when it is issued.
struct AccessEvent {
  static constexpr unsigned kSegments = 4;
  static constexpr unsigned kSegmentLanes = kWarpSize / kSegments;

  enum class Shape : uint8_t {
    Single,      // one lane: offsets[0]
    Uniform,     // a full warp; each segment has one address: offsets[segment]
    Contiguous,  // a full warp; each segment has consecutive addresses, from offsets[segment]
    Scattered,   // offsets[lane]
  };

  const Warp& warp;
  const Op& op;
  const Region& region;
  AccessKind kind;
  Shape shape;
  LaneMask lanes;
  uint32_t bytes;  // for each lane
  uint64_t base;   // what the offsets count from, in the region's storage
  const uint32_t* offsets;
  Completion completion = Completion::AtOnce;
  const void* mbarrier = nullptr;  // see SyncEvent

  // In the region's storage.
  uint64_t offset_of(unsigned lane) const {
    switch (shape) {
      case Shape::Single: return base + offsets[0];
      case Shape::Uniform: return base + offsets[lane / kSegmentLanes];
      case Shape::Contiguous: return base + offsets[lane / kSegmentLanes] + lane % kSegmentLanes * bytes;
      default: return base + offsets[lane];
    }
  }
  // Calls `visit(offset, bytes)` for runs that cover the bytes touched. They may overlap.
  template <class Visit>
  void for_each_run(Visit visit) const {
    const LaneMask runs =
        shape == Shape::Scattered ? lanes : LaneMask::below(shape == Shape::Single ? 1 : kSegments);
    for (const unsigned run : runs)
      visit(base + offsets[run], shape == Shape::Contiguous ? bytes * kSegmentLanes : bytes);
  }
};

// Some lanes of a warp took part in synchronisation. Orders and scopes are in the op's instruction.
struct SyncEvent {
  enum class Kind : uint8_t {
    WarpBarrier,  // `lanes` have all arrived, or have exited
    Exchange,     // likewise, at a shuffle, vote, match or reduction
    Fence,
    ProxyFence,     // fence.proxy.async
    BarrierArrive,  // the whole warp, at barrier `number`
    ClusterArrive,
    ClusterPass,
    CommitCopies,  // cp.async.commit_group
    AwaitCopies,   // all but the newest `number` groups are complete
    CommitBulk,    // cp.async.bulk.commit_group
    AwaitBulk,
    CommitProducts,  // wgmma.commit_group
    AwaitProducts,
    MbarrierInit,
    MbarrierArrive,
    MbarrierArriveCopies,    // cp.async.mbarrier.arrive
    MbarrierArriveProducts,  // tcgen05.commit
    MbarrierPass,            // a wait found its phase complete
    Exit,                    // the warp's last lane has gone; there is no op
  };

  Kind kind;
  const Warp& warp;
  const Op* op;
  LaneMask lanes;
  uint32_t number = 0;
  const void* mbarrier = nullptr;  // its bytes on the host, by which every CTA of a cluster knows it
  const Region* region = nullptr;  // that they are in
};

// A barrier has all its arrivals.
struct BarrierCompleteEvent {
  enum class Kind : uint8_t { Barrier, Cluster, Mbarrier };

  Kind kind;
  const Cta& cta;  // any of the cluster, unless it is the CTA's own barrier
  uint32_t number = 0;
  uint32_t waiting = 0;  // a bit for each warp that the CTA's barrier lets go
  const void* mbarrier = nullptr;
};

// Some columns of tensor memory, in some of its groups of 16 lanes.
struct TensorCells {
  static constexpr unsigned kGroupLanes = 16;

  uint32_t first_column = 0;
  uint32_t columns = 0;
  uint8_t groups = UINT8_MAX;  // a bit for each
};

// What tcgen05 does to tensor memory, as far as order goes. AccessEvents tell nothing that counts of that.
struct TensorMemoryEvent {
  enum class Kind : uint8_t {
    Load,
    Store,
    ProductRead,  // by tcgen05.mma, cp or shift
    ProductWrite,
    Release,
    AwaitLoads,  // these have no cells
    AwaitStores,
    FenceBefore,
    FenceAfter,
  };

  Kind kind;
  const Warp& warp;
  const Op& op;
  LaneMask lanes;
  const Region* region = nullptr;  // the CTA's own tensor memory, or its peer's
  TensorCells cells;
};

// These go to the launch's survey and its access listeners, if it has any.
void notify(const AccessEvent& event);
void notify(const SyncEvent& event);
void notify_listeners(const SyncEvent& event);  // that is in the log already
void notify(const BarrierCompleteEvent& event);
void notify(const TensorMemoryEvent& event);
void notify_start(const Cta& cta);
void notify_end(const Cta& cta);

// One lane's access to a run of bytes at a generic address in `region`.
void notify_access(const Warp& warp, const Op& op, unsigned lane, AccessKind kind, const Region& region,
                   uint64_t address, uint32_t bytes);
// Many such accesses, of which those of different lanes go as one event where they can.
class AccessBatch {
 public:
  AccessBatch(const Warp& warp, const Op& op, AccessKind kind, Completion completion, const void* mbarrier)
      : warp_(warp), op_(op), kind_(kind), completion_(completion), mbarrier_(mbarrier) {}

  void add(unsigned lane, const Region& region, uint64_t address, uint32_t bytes);
  void send();  // what is left

 private:
  const Warp& warp_;
  const Op& op_;
  AccessKind kind_;
  Completion completion_;
  const void* mbarrier_;
  const Region* region_ = nullptr;
  uint64_t base_ = 0;
  uint32_t bytes_ = 0;
  LaneMask lanes_;
  Lanes<uint32_t> offsets_{};
};
// The accesses that a load, store or atomic is about to make, less the bad ones.
void notify_accesses(const Warp& warp, const Op& op, LaneMask lanes, const Lanes<uint64_t>& operands);
// The device's allocator has handed out these bytes: what was done to them before is of no account.
void notify_reuse(const Warp& warp, const Region& region, uint64_t address, uint64_t bytes);

}  // namespace ptxemu
