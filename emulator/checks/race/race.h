#pragma once

#include <cstdint>
#include <optional>

#include "emulator/checks/finding.h"
#include "emulator/checks/race/roles.h"
#include "emulator/machine/events/listener.h"
#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/object.h"

namespace ptxemu::race {

// What would have put two accesses in order.
enum class MissingSync : uint8_t {
  WarpBarrier,
  WarpMask,  // there is a __syncwarp between them, but not for both
  Shuffle,   // there is only a shuffle or a vote
  CtaBarrier,
  ClusterBarrier,
  Grid,
  StrongScope,       // both are atomic, but one's scope leaves the other out
  Wait,              // for an asynchronous copy
  BarrierAfterWait,  // `clue`, since each thread waits only for its own copies
  ReleaseFence,      // `clue` is the flag that was set without one
  LateFence,         // `clue` is a fence that no flag follows
  AcquireFence,
  FenceScope,  // of `clue`
  FlagScope,   // likewise
  Lock,        // which only one of two volatile stores is under
  Atomic,      // which only one of two strong writes is
  ProxyFence,
  MbarrierScope,  // of `clue`
  MbarrierInit,
  Parity,       // `clue` is a wait that passed too soon
  RelaxedWait,  // `clue`
  Nothing,      // one is a read-only load, which no order helps
  // In tensor memory. CUTLASS and Triton do without those from LoadWait on.
  Commit,
  TensorBarrier,
  StoreWait,
  LoadWait,
  FenceBefore,
  FenceAfter,
};

// Why a race cannot change a result.
enum class Excuse : uint8_t {
  None,
  Dropped,
  OnlyATest,
  Replica,
  VolatileAfterFlag,
  ReadFirst,
  Lockstep,
  Unfenced
};

struct RacingAccess {
  Site site;
  unsigned lane = 0;
  AccessKind kind = AccessKind::Read;
  Role role;
  bool asynchronous = false;
};

// The first time that two instructions raced.
struct Race {
  RacingAccess earlier;  // in this run
  RacingAccess later;
  Object object;
  uint64_t address = 0;
  uint32_t element_bytes = 0;
  MissingSync missing = MissingSync::Grid;
  std::optional<Site> clue;
  Scope clue_scope = kCtaScope;
  Excuse excuse = Excuse::None;
  uint64_t count = 1;
  bool is_reversed = false;  // its finding is placed at the earlier side

  const RacingAccess& here() const { return is_reversed ? earlier : later; }
  const RacingAccess& there() const { return is_reversed ? later : earlier; }
};

// A read-only load is one side, and it is that which is reported.
Finding explain_read_only(const Race& race);
Finding explain(const Race& race);

}  // namespace ptxemu::race
