// What the machine tells its listeners. They only listen: none can change a run.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "emulator/common/launch.h"
#include "emulator/common/transfer.h"
#include "emulator/machine/events/provenance.h"
#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/object.h"
#include "emulator/machine/poison/poison.h"
#include "frontend/source_map.h"

namespace ptxemu {

class Cta;
class Shadow;
class Storage;
struct AccessEvent;
struct AsyncCopyEvent;
struct OpeningEvent;
struct Region;
struct SyncEvent;

// One op, run by one warp. Values are zero-extended, and only those of `executed` lanes mean anything.
struct InstructionEvent {
  const Op& op;
  uint64_t cta;
  uint32_t warp;
  uint32_t call_depth;
  LaneMask active;
  LaneMask executed;                         // the active lanes whose guard was true
  std::span<const Lanes<uint64_t>> sources;  // as they were before; matches op.info->sources
  std::span<const Lanes<uint64_t>> results;  // matches op.info->results
  const Provenance& provenance;
};

// Something that went wrong in a kernel. A launch tells of each once: the first time it happened, in
// the order of CTAs, with a count of the lanes that it happened to.
struct Incident {
  Site site;
  unsigned lane = 0;
  uint64_t count = 1;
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
};

// Poison reached a place where it matters.
struct PoisonUse : Incident {
  enum class Kind : uint8_t { Store, Address, Branch, Print };

  Kind kind = Kind::Store;
  Poison poison;
  uint64_t address = 0;  // of a store
  Object object;
};

// The kernel stopped for a reason other than an access.
struct Stop : Incident {
  Fault fault = Fault::Trap;
  std::string reason;
  std::string hint;
  LaneMask lanes;         // of the warp, that came there together
  SourceFrame assertion;  // where one that failed says that it is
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

// Threads did not meet as a barrier or a *_sync asks, yet the kernel could go on.
struct BadMeeting : Incident {
  enum class Kind : uint8_t {
    SplitBarrier,  // `waiters` met at different barrier instructions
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

// A rule of asynchronous copies, mbarriers, clusters or printf was broken.
struct Misuse : Incident {
  enum class Kind : uint8_t { Barrier, EarlyReuse, Unwritten, Range, Alignment, TensorMap, PrintFormat };

  Kind kind = Kind::Barrier;
  std::string message;  // if there is an object, it follows "`subject` at byte N of `object`"
  std::string hint;
  std::string subject;
  Object object;
  uint64_t address = 0;
  std::optional<Fault> fault;  // if a device stops the kernel
};

using AnyIncident = std::variant<BadAccess, PoisonUse, Stop, BadMeeting, Misuse>;

// One side of a copy or memset. Ordinary host memory has no allocation.
struct TransferSide {
  AllocationRef allocation;
  const Shadow* shadow = nullptr;
};

// A copy or memset that a kernel asked for.
struct KernelTransfer {
  std::variant<Copy, Memset> what;
  AllocationRef to;
  AllocationRef from;
  uint64_t parent = 0;  // see LaunchConfig

  HostCallRef call() const {
    return std::visit([](const auto& each) { return each.call; }, what);
  }
};

struct ModuleLoad {
  std::shared_ptr<const ptx::Module> module;
  std::string_view assembler_options;
  std::vector<AllocationRef> variables;  // in the order of their definitions
};

// Calls about a launch come one at a time. Those about memory may come from other threads meanwhile.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void on_allocate(const AllocationRef& /*allocation*/) {}
  virtual void on_release(const AllocationRef& /*allocation*/) {}
  virtual void on_copy(const Copy& /*copy*/, const TransferSide& /*to*/, const TransferSide& /*from*/) {}
  virtual void on_memset(const Memset& /*memset*/, const TransferSide& /*to*/) {}
  virtual void on_load(const ModuleLoad& /*load*/) {}
  // Before a kernel touches an allocation (a pool, not its piece). From any of its threads, and often.
  virtual void on_reach(const AllocationRef& /*allocation*/, const Storage& /*storage*/) {}

  // A watcher learns which CTAs are worth following, at nearly the launch's full speed. It is told from any
  // of the launch's threads, and maybe twice: of writes to global memory, and of results that may not be
  // finite.
  virtual bool watches(const Launch& /*launch*/) { return false; }
  virtual void on_suspect_float(uint64_t /*cta*/) {}
  virtual void on_write(uint64_t /*cta*/, uint64_t /*address*/, uint64_t /*bytes*/) {}
  // Each time that a bad access or a use of poison happens, with the incident that stands for it.
  virtual void on_hit(const AnyIncident& /*incident*/, const Warp& /*warp*/, unsigned /*lane*/) {}
  // Each time that threads meet badly, or break a rule of mbarriers, with a description of that time.
  virtual void on_meeting_hit(const BadMeeting& /*meeting*/) {}
  virtual void on_misuse_hit(const Misuse& /*misuse*/) {}

  virtual void on_launch(const std::shared_ptr<const Launch>& /*launch*/) {}
  // All of a launch's incidents at once, before each is told of in turn.
  virtual void on_incidents(std::span<const AnyIncident* const> /*incidents*/) {}
  virtual void on_bad_access(const BadAccess& /*access*/) {}
  virtual void on_poison_use(const PoisonUse& /*use*/) {}
  virtual void on_stop(const Stop& /*stop*/) {}
  virtual void on_bad_meeting(const BadMeeting& /*meeting*/) {}
  virtual void on_misuse(const Misuse& /*misuse*/) {}
  virtual void on_launch_end(const Launch& /*launch*/, const LaunchResult& /*result*/) {}
  // Once it is done, between the ends and starts of the grids of one launch of the host's.
  virtual void on_kernel_transfer(const KernelTransfer& /*transfer*/) {}

  // A launch that anyone follows runs its CTAs in order, on one thread.
  virtual bool follows(const Launch& /*launch*/) { return false; }
  virtual bool follows_cta(uint64_t /*cta*/) { return true; }  // of a launch that it follows
  // Again each time, if the op has to wait for other threads.
  virtual void before_instruction(Warp& /*warp*/, const Op& /*op*/) {}
  virtual void on_instruction(const InstructionEvent& /*event*/) {}
  virtual void on_async_copy(const AsyncCopyEvent& /*event*/) {}

  // Listening is far cheaper than following: see traffic.h. It too puts the CTAs in order, on one thread.
  virtual bool listens(const Launch& /*launch*/) { return false; }
  virtual void on_cta_start(const Cta& /*cta*/) {}
  virtual void on_cta_end(const Cta& /*cta*/) {}
  virtual void on_access(const AccessEvent& /*event*/) {}
  virtual void on_sync(const SyncEvent& /*event*/) {}
  virtual void on_opening(const OpeningEvent& /*event*/) {}
  virtual void on_reuse(const Region& /*region*/, uint64_t /*storage_offset*/, uint64_t /*bytes*/) {}
};

using Observers = std::vector<Observer*>;

}  // namespace ptxemu
