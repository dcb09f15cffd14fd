#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <variant>
#include <vector>

#include "emulator/machine/async/copy_groups.h"
#include "emulator/machine/async/mbarrier.h"

namespace ptxemu {

class Cluster;

// All that a cluster has begun and nobody has yet waited for. An mbarrier goes by the host address of its
// bytes, which is the same for every CTA.
class InFlight {
 public:
  // cp.async.mbarrier.arrive: some lanes arrive once their earlier copies have landed.
  struct LateArrival {
    CopyGroups* groups;
    LaneMask lanes;
    uint64_t before_id;
  };
  struct Transaction {
    AsyncCopy copy;
    uint32_t bytes;  // that the mbarrier is told of
  };

  explicit InFlight(Cluster& cluster) : cluster_(cluster) {}

  void reset();
  uint64_t next_id() { return ++ids_; }
  bool any_issued() const { return ids_ != 0; }
  CopyGroups& groups(const Cta& cta, uint32_t warp, bool bulk);
  // A CTA's stores to global memory go on after it has ended.
  void finish(const Cta& cta);

  void track(std::byte* mbarrier, Transaction transaction);
  void track(std::byte* mbarrier, const LateArrival& arrival);
  void forget(std::byte* mbarrier) { tracked_.erase(mbarrier); }
  // Lands what the mbarrier tracks, oldest first, until its phase is complete. Unless `eagerly`, it lands
  // nothing while the phase still needs a thread's arrival.
  void settle(std::byte* mbarrier, bool eagerly = false);
  // Stores an mbarrier's new counts, and starts its next phase if they are both zero.
  void update(std::byte* mbarrier, Mbarrier state);
  uint64_t updates() const { return updates_; }

  const AsyncCopy* writer_of(uint64_t address) const;

 private:
  struct Tracked {
    std::deque<std::variant<Transaction, LateArrival>> queue;
    uint32_t arrivals = 0;
  };

  Cluster& cluster_;
  std::map<uint32_t, CopyGroups> groups_;  // by rank, kind and warp
  std::map<std::byte*, Tracked> tracked_;
  uint64_t ids_ = 0;
  uint64_t updates_ = 0;
};

}  // namespace ptxemu
