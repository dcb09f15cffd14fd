// What can go wrong in a kernel, as the machine sees it. Checks turn these into findings.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/object.h"
#include "emulator/machine/poison/poison.h"
#include "frontend/source_map.h"

namespace ptxemu {

// Something that went wrong in a kernel. A launch reports each once: the first time it happened, in
// the order of CTAs, with a count of the lanes that it happened to.
struct Incident {
  Site site;
  unsigned lane = 0;
  uint64_t count = 1;
};

// A step on the way to an address.
struct AddressOrigin {
  enum class Kind : uint8_t {
    Wrap,      // 32-bit arithmetic whose result did not fit
    Load,      // of a pointer or an index
    Computed,  // any other value
  };

  Kind kind = Kind::Computed;
  Site site;
  Datum value;
  std::vector<Datum> operands;  // of a wrap
  Object object;                // that was loaded from,
  uint64_t address = 0;         // here
};

struct BadAccess : Incident {
  enum class Kind : uint8_t {
    OutOfBounds,
    Released,
    Misaligned,
    HostPointer,
    WrongSpace,
    ReadOnly,
    OtherCta,   // its shared memory, by an instruction that reaches only the CTA's own
    NoSuchCta,  // in the cluster
    EndedCta,
    EndedCall,  // a local variable of a function that has returned
  };

  Kind kind = Kind::OutOfBounds;
  uint64_t address = 0;  // generic
  uint32_t bytes = 0;
  uint32_t alignment = 0;  // that it needs
  bool writes = false;
  Object object;       // the one that was meant, if that is known
  Object neighbour;    // the one that the access landed in instead
  bool fatal = false;  // this one, or a later one that it stands for, stopped the kernel
  // Set where an address would not tell what went wrong, as with a texture's handle or coordinates.
  std::string message;
  std::string hint;
  std::vector<AddressOrigin> origins;  // nearest first
};

// Poison reached a place where it matters.
struct PoisonUse : Incident {
  enum class Kind : uint8_t { Store, Address, Branch, Print };

  Kind kind = Kind::Store;
  Poison poison;
  uint64_t address = 0;  // of a store
  Object object;
};

// What an operator bore has come to a kernel.
struct Arrival : Incident {
  Poison poison;
  Object object;  // that it was loaded from, if this is the load
  uint64_t address = 0;
};

// An op gave a NaN, which may come to nothing. Only the first of each kind is counted.
struct NanSighting : Incident {
  Poison born;  // none if it only handed on a NaN that has no birth
};

// The kernel stopped for a reason other than an access.
struct Stop : Incident {
  Fault fault = Fault::Trap;
  std::string reason;
  std::string hint;
  Interruption interruption = Interruption::None;  // of one that did not end
  LaneMask lanes;                                  // of the warp, that came there together
  SourceFrame assertion;                           // where one that failed says that it is
  struct Waiter {
    Site site;
    LaneMask lanes;
    // Of an mbarrier that they wait for: where it is, and why its phase is not complete.
    Object object;
    uint64_t address = 0;
    std::string lack;
  };
  std::vector<Waiter> waiters;  // in a deadlock
};

// Threads did not converge as a barrier or a *_sync asks, yet the kernel could go on.
struct BadSync : Incident {
  enum class Kind : uint8_t {
    SplitBarrier,  // `waiters` arrived at different barrier instructions
    OutsideMask,   // the lane is not in its own `mask`
    UnequalMasks,  // the lanes `others` are in the lane's `mask`, and gave `other_mask`
    Absent,        // the lanes `others` are in `mask`, but were at `elsewhere`, and exited without coming
  };

  Kind kind = Kind::SplitBarrier;
  std::vector<Stop::Waiter> waiters;
  LaneMask mask;
  LaneMask others;
  LaneMask other_mask;
  const Op* elsewhere = nullptr;
  LaneMask callers;  // the lanes of which this is true, as it is of `lane`
};

// A rule of asynchronous copies, mbarriers, clusters, tensor memory, printf or the device runtime was broken.
struct Misuse : Incident {
  enum class Kind : uint8_t {
    Barrier,
    EarlyReuse,
    Unwritten,
    Range,
    Alignment,
    TensorMap,
    LibraryCall,
    TensorMemory
  };

  Kind kind = Kind::Barrier;
  std::string message;  // if there is an object, it follows "`subject` at byte N of `object`"
  std::string hint;
  std::string subject;
  Object object;
  uint64_t address = 0;
  std::optional<Fault> fault;  // if a device stops the kernel
};

using AnyIncident = std::variant<BadAccess, PoisonUse, Stop, BadSync, Misuse, Arrival, NanSighting>;

}  // namespace ptxemu
