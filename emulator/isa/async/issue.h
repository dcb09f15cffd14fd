// What the asynchronous instructions share: checking their addresses, and putting copies on their way.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "emulator/isa/selection.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cluster.h"

namespace ptxemu::isa {

// One execution of an op that has `OpInfo::addresses`. `operand` numbers those, and `source` all its sources.
class Issue {
 public:
  Issue(Warp& issuing, const Op* issued)
      : warp(issuing), op(*issued), info(*issued->info), cta(issuing.cta()) {}

  const Op* next() const { return cta.faulted() ? nullptr : &op + 1; }
  InFlight& in_flight() const { return cta.cluster().in_flight(); }
  uint64_t value(size_t source, unsigned lane) const { return warp.read(info.sources[source], lane); }
  size_t source_after(size_t operand) const { return info.addresses[operand].source + 1; }
  // Reports the lanes in which these sources were never set. Their bad accesses are then excused.
  void check_sources(size_t first, size_t end, LaneMask lanes);
  void check_sources();  // all but a cache policy
  void misuse(unsigned lane, Misuse misuse) const;

  uint64_t address(size_t operand, unsigned lane) const {
    const AddressOperand& named = info.addresses[operand];
    const uint64_t sum = value(named.source, lane) + named.offset;
    return base_of(named.space) +
           (info.sources[named.source].width == Width::Word ? static_cast<uint32_t>(sum) : sum);
  }
  Access access(size_t operand, unsigned lane, uint32_t bytes, uint32_t alignment, bool writes) const;
  const Region* find(const Access& access);
  const Region* resolve(const Access& access, unsigned lane);  // the same, and reports a bad one

  // An mbarrier's bytes. Null, after a report, if there is none.
  struct Barrier {
    std::byte* host = nullptr;
    const Region* region = nullptr;
    uint64_t address = 0;
  };
  Barrier room_for_mbarrier(const Access& access, unsigned lane);
  Barrier mbarrier(const Access& access, unsigned lane);
  Access mbarrier_access(size_t operand, unsigned lane) const { return access(operand, lane, 8, 8, true); }

  AsyncCopy begin_copy() const;
  // These add what a device would do of a piece, and report the rest.
  void add(AsyncCopy& copy, unsigned lane, const Access& to, const Access& from);
  void add_filler(AsyncCopy& copy, unsigned lane, const Access& to);

  void send_at_once(AsyncCopy copy);
  void send_in_group(AsyncCopy copy, bool bulk);
  void send_to_mbarrier(AsyncCopy copy, unsigned lane, const Access& mbarrier, uint32_t bytes);

  // Calls `send` with a copy's target and mbarrier, in each CTA of the mask at `mask_source` if there is one.
  // If `by_pairs`, the mbarrier is in that CTA's pair, on the side that its address names.
  template <class Send>
  void for_each_target(unsigned lane, const Access& to, const Access& mbarrier,
                       std::optional<size_t> mask_source, Send send, bool by_pairs = false) {
    if (!mask_source) return send(to, mbarrier);
    for (const unsigned rank : multicast_ranks(lane, *mask_source))
      send(in_cta(to, rank),
           in_cta(mbarrier, by_pairs ? rank - rank % 2 + shared_rank_of(mbarrier.address) % 2 : rank));
  }
  LaneMask multicast_ranks(unsigned lane, size_t mask_source) const;
  // The same place in a CTA of the cluster. The access may then go to any.
  static Access in_cta(Access access, uint32_t rank);

  Warp& warp;
  const Op& op;
  const OpInfo& info;
  Cta& cta;

 private:
  void add_in_granules(AsyncCopy& copy, unsigned lane, Access to, Access from);
  void announce(AsyncCopy& copy, Completion completion, const void* mbarrier = nullptr) const;

  struct Recent {
    const Region* region = nullptr;
    uint64_t anchor = 0;
    ptx::Space space = ptx::Space::Generic;
  };
  std::array<Recent, 2> recent_;  // of reads, and of writes
  LaneMask astray_;
};

// The second state space that an instruction names is among its flags.
void take_spaces_and_hints(Selection& selection);

}  // namespace ptxemu::isa
