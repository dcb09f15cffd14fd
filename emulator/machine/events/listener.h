// How anything outside the machine learns what it does.
//
// Events come in small groups, each with an interface. A listener derives from ListensAs<...> of those that
// it wants. The first three cost nothing while a kernel runs. The others do, so each launch asks the listener
// for a Subscription. A listener cannot change a run, but it may end one early: see Launch::cancel.
//
// Calls about a launch come one at a time, unless they say otherwise.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>
#include <variant>
#include <vector>

#include "emulator/common/transfer.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/events/async_event.h"
#include "emulator/machine/events/footprint.h"
#include "emulator/machine/events/incidents.h"
#include "emulator/machine/events/library_event.h"
#include "emulator/machine/events/provenance.h"

namespace ptxemu {

class Shadow;
class Storage;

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

// One side of a copy or memset. Ordinary host memory has no allocation.
struct TransferSide {
  AllocationRef allocation;
  const Shadow* shadow = nullptr;

  bool is_hosts() const { return !allocation || allocation->host_can_touch(); }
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

// These may come from any thread, even while a launch runs.
class MemoryListener {
 public:
  virtual ~MemoryListener() = default;
  virtual void on_allocate(const AllocationRef& /*allocation*/) {}
  virtual void on_release(const AllocationRef& /*allocation*/) {}
  virtual void on_copy(const Copy& /*copy*/, const TransferSide& /*to*/, const TransferSide& /*from*/) {}
  virtual void on_memset(const Memset& /*memset*/, const TransferSide& /*to*/) {}
  // Around the computation of a library operation, or where it would have been.
  virtual void on_library_start(const LibraryEvent& /*event*/) {}
  virtual void on_library_end(const LibraryEvent& /*event*/) {}
  // Before a kernel or a library touches an allocation (a pool, not its piece), and often.
  virtual void on_reach(const AllocationRef& /*allocation*/, const Storage& /*storage*/) {}
};

class LaunchListener {
 public:
  virtual ~LaunchListener() = default;
  virtual void on_load(const ModuleLoad& /*load*/) {}
  virtual void on_launch(const std::shared_ptr<const Launch>& /*launch*/) {}
  virtual void on_launch_end(const Launch& /*launch*/, const LaunchResult& /*result*/) {}
  // Once it is done, between the ends and starts of the grids of one launch of the host's.
  virtual void on_kernel_transfer(const KernelTransfer& /*transfer*/) {}
};

// Just before on_launch_end: all of the launch's incidents at once, and then each in turn.
class IncidentListener {
 public:
  virtual ~IncidentListener() = default;
  virtual void on_incidents(std::span<const AnyIncident* const> /*incidents*/) {}
  virtual void on_bad_access(const BadAccess& /*access*/) {}
  virtual void on_poison_use(const PoisonUse& /*use*/) {}
  virtual void on_arrival(const Arrival& /*arrival*/) {}
  virtual void on_stop(const Stop& /*stop*/) {}
  virtual void on_bad_sync(const BadSync& /*sync*/) {}
  virtual void on_misuse(const Misuse& /*misuse*/) {}
};

// Every time that an incident other than a Stop happens, from any of the launch's threads. A bad access or a
// use of poison is described as it was the first time.
class OccurrenceListener {
 public:
  virtual ~OccurrenceListener() = default;
  virtual void on_occurrence(const AnyIncident& incident, uint64_t cta, uint32_t thread) = 0;
};

// Which CTAs write where in global memory, and which may have computed a float that is not finite. It costs
// nearly nothing. Calls come from any of the launch's threads, before the write, and maybe twice.
class WriteListener {
 public:
  virtual ~WriteListener() = default;
  virtual void on_write(uint64_t cta, uint64_t address, uint64_t bytes) = 0;
  virtual void on_suspect_float(uint64_t /*cta*/) {}
};

// Each warp's accesses and synchronisation. The launch is interpreted, with its CTAs in order.
class AccessListener {
 public:
  virtual ~AccessListener() = default;
  // Before all the rest. If it comes again in one launch, what was heard so far has been undone.
  virtual void on_attempt(const std::shared_ptr<const Launch>& /*launch*/) {}
  virtual void on_cta_start(const Cta& /*cta*/) {}
  virtual void on_cta_end(const Cta& /*cta*/) {}
  virtual void on_access(const AccessEvent& event) = 0;
  virtual void on_sync(const SyncEvent& /*event*/) {}
  virtual void on_barrier_complete(const BarrierCompleteEvent& /*event*/) {}
  virtual void on_tensor_memory(const TensorMemoryEvent& /*event*/) {}
  virtual void on_reuse(const Region& /*region*/, uint64_t /*storage_offset*/, uint64_t /*bytes*/) {}
};

// At the end of a launch, of the objects whose accesses a Survey has kept from AccessListeners.
class FootprintListener {
 public:
  virtual ~FootprintListener() = default;
  virtual void on_footprints(std::span<const Footprint> footprints) = 0;
};

// Every instruction, with its values. CTAs run in order, and those that it chooses are single-stepped.
class InstructionListener {
 public:
  virtual ~InstructionListener() = default;
  virtual bool steps_through(uint64_t /*cta*/) { return true; }
  // Again each time, if the op has to wait for other threads.
  virtual void before_instruction(Warp& /*warp*/, const Op& /*op*/) {}
  virtual void on_instruction(const InstructionEvent& /*event*/) {}
  virtual void on_async_copy(const AsyncCopyEvent& /*event*/) {}
};

// Which of its costly interfaces a listener wants to hear from, in one launch.
struct Subscription {
  bool occurrences : 1 = false;
  bool writes : 1 = false;
  bool changes : 1 = false;  // as `writes`, but only of the pages that may change, and at less cost
  bool accesses : 1 = false;
  // These two are as `accesses`, but let a Survey leave out the objects
  bool conflicts : 1 = false;           // in which no two threads can race,
  bool footprints : 1 = false;          // or whose footprints it gives instead
  bool harmless_conflicts : 1 = false;  // with `conflicts`: stores of one constant, or over a read-only load
  bool instructions : 1 = false;
  bool in_order : 1 = false;  // CTAs run in order, on one thread, so that even races repeat
};

class Listener {
 public:
  virtual ~Listener() = default;

  // Called just after on_launch.
  virtual Subscription subscribe(const Launch& /*launch*/) {
    return {.occurrences = true, .writes = true, .accesses = true, .instructions = true};
  }

  virtual void on_finish() {}  // of the whole run

  // Adds it to `list`, if it has that interface.
  template <class Interface>
  void join(std::vector<Interface*>& list) {
    if (Interface* self = std::get<Interface*>(interfaces())) list.push_back(self);
  }

 protected:
  using Interfaces = std::tuple<MemoryListener*, LaunchListener*, IncidentListener*, OccurrenceListener*,
                                WriteListener*, AccessListener*, FootprintListener*, InstructionListener*>;
  virtual Interfaces interfaces() = 0;
};
using Listeners = std::vector<Listener*>;

template <class... Each>
class ListensAs : public Listener, public Each... {
  Interfaces interfaces() final {
    Interfaces all;
    ((std::get<Each*>(all) = this), ...);
    return all;
  }
};

}  // namespace ptxemu
