// What threads know of each other's past. Most of it is the same for a whole CTA or warp, and is kept
// there: a lane knows what its CTA does, what its warp does, and what it has learnt by itself.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/roles.h"
#include "emulator/checks/race/stamp.h"
#include "emulator/common/lane_order.h"
#include "emulator/common/vector_clock.h"

namespace ptxemu::race {

using Clock = VectorClock;

// What an entry of a vector clock stands for. An asynchronous copy runs apart from its thread, and so belongs
// to a queue.
enum class Agent : uint8_t {
  Copies,     // a warp's cp.async
  BulkReads,  // a warp's bulk copies
  BulkWrites,
  Products,  // a warp's wgmma, or tcgen05.mma and its kin
  Mbarrier,  // the copies that a CTA has tied to one
  Cta,
  Warp,
  WarpReads,
  Thread,
  ThreadReads,
};
constexpr unsigned kQueues = 4;  // the first agents
constexpr uint32_t kMostChannels = 1U << Stamp::kThreadBits;

constexpr uint64_t agent_key(uint64_t cta, Agent agent, uint32_t index = 0) {
  return (cta << 4 | static_cast<uint64_t>(agent)) << Stamp::kThreadBits | index;
}

using ScopedClocks = std::array<Clock, kScopes>;

struct View {
  Clock known;
  ScopedClocks released;  // by a fence of that scope or a wider one: a strong write passes it on
  ScopedClocks observed;  // through strong reads: a fence of that scope would make it known

  View& operator|=(const View& other);
};

struct LaneKnowledge {
  View view;
  // These two would be entries in `view`. Kept apart, those of a whole warp become a single one.
  std::array<Time, kScopes> fenced_at{};
  std::array<Time, kQueues> awaited{};  // its warp's copies before then are complete
};

struct CommittedGroup {
  Time time;
  LaneMask lanes;
};

struct WarpKnowledge {
  uint64_t cta = 0;
  uint32_t index = 0;
  View view;
  LaneOrder synced;
  // A shuffle or a vote is no memory barrier. But what a lane has read before it cannot see what another
  // writes after it.
  LaneOrder exchanged;
  LaneMask with_own_view;  // the lanes whose entry in `lanes` is in use
  std::vector<LaneKnowledge> lanes;
  std::vector<Time> polled_at;                        // by lane
  std::array<std::vector<CommittedGroup>, 3> groups;  // of cp.async, bulk copies and wgmma
  // Some accesses that all its lanes are known to come after, by hash. That never ceases to hold.
  mutable std::array<uint64_t, 32> surely_known{};

  uint64_t key(Agent agent) const { return agent_key(cta, agent, index); }
  uint64_t key(Agent agent, unsigned lane) const { return agent_key(cta, agent, index * kWarpSize + lane); }
  LaneKnowledge& lane(unsigned which);

  // What a lane knows beyond its warp and its CTA, but for its own past.
  void add_private(Clock& clock, unsigned which) const;
  // The lanes pool what they know. Those that have exited count as present.
  void synchronise(LaneMask present, LaneMask live, Time now);
  // The same at a shuffle or a vote, for what they have acquired but not for their own writes.
  void exchange(LaneMask present, LaneMask live, Time now);

 private:
  View pool(LaneMask present, LaneMask live) const;
};

// What the strong writes to each word have released.
using Signals = std::unordered_map<const void*, Clock>;

struct MbarrierKnowledge {
  View arrived;
  View completed;
  bool has_completed = false;             // a phase
  std::array<Stamp, kWarpSize> passed{};  // by warp: the latest wait that has, since then
  std::vector<uint64_t> copies;           // the agents that the current phase waits for
};

// A CTA that is launched without a cluster is one by itself.
struct ClusterKnowledge {
  Time start = 0;
  Time last_barrier = 0;
  Time last_proxy_fence = 0;
  View arrived;
  View completed;
  Signals signals;
  std::unordered_map<const void*, MbarrierKnowledge> mbarriers;
};

struct BarrierKnowledge {
  uint32_t expected_warps = 0;  // 0: the whole CTA
  View arrived;
  std::vector<std::pair<uint32_t, Time>> warps;
};

struct CtaKnowledge {
  uint64_t index = 0;
  std::shared_ptr<ClusterKnowledge> cluster;
  Time last_barrier = 0;  // when all its threads last synchronised
  uint32_t slices = 0;
  uint32_t live_warps = 0;  // a bit for each
  View view;
  View of_exited;  // by warps that have exited, for the next barrier
  // Other CTAs' reads that flags have shown to be over: so far, and as of this CTA's last barrier.
  Clock reads_signalled;
  Clock reads_over;
  std::vector<WarpKnowledge> warps;
  std::vector<BarrierKnowledge> barriers;
  std::vector<const void*> channels;  // the mbarriers that its copies complete on
  Signals signals;
};

}  // namespace ptxemu::race
