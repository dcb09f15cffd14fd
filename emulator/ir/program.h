// A kernel and the functions that it can call, lowered.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/ir/analysis/def_use.h"
#include "emulator/ir/analysis/flow_graph.h"
#include "emulator/ir/analysis/strides.h"
#include "emulator/ir/op.h"
#include "frontend/module.h"

namespace ptxemu {

// The cells that the machine fills with special registers. Vectors take three each, x first.
enum LaunchCell : uint32_t {
  kNtid = 0,
  kNctaid = 3,
  kDynamicSharedSize = 6,
  kTotalSharedSize,
  kGridId,
  kNclusterid = kGridId + 2,
  kClusterNctaid = kNclusterid + 3,
  kClusterNctarank = kClusterNctaid + 3,
  kIsExplicitCluster,
  kAggregateSharedSize,
  kWorkspaceHigh,
  kWorkspaceLow,
  kLaunchCells
};
enum CtaCell : uint32_t {
  kCtaid = 0,
  kClusterid = 3,
  kClusterCtaid = 6,
  kClusterCtarank = 9,
  kSmid,
  kCtaCells
};
enum WarpCell : uint32_t {
  kTid = 0,
  kLaneId = 3,
  kWarpId,
  kLanemaskEq,
  kLanemaskLe,
  kLanemaskLt,
  kLanemaskGe,
  kLanemaskGt,
  kWarpCells
};

// A variable's place in the shared space, or in a frame.
struct Placement {
  const ptx::Variable* variable = nullptr;
  uint32_t address = 0;
  uint32_t bytes = 0;
  uint32_t packed_offset = 0;  // where a device, which leaves no gaps, would have it
};

struct SharedLayout {
  std::vector<Placement> variables;
  Placement dynamic;           // its size is the launch's to say
  bool uses_reserved = false;  // the bytes at the start that a device keeps for cooperative groups
};

struct FrameLayout {
  // Addresses count from the frame's start. The arrays that were taken out of the variables come last.
  std::vector<Placement> locals;
  Placement parameters;       // the function's own, and those of its calls
  uint32_t address_span = 0;  // gaps included
  uint32_t bytes = 0;

  // How far from a variable's start the byte is that the PTX has at `offset` in it.
  uint64_t offset_of(const Placement& variable, uint64_t offset) const {
    for (const ptx::Variable& array : variable.variable->arrays) {
      const auto moved = std::ranges::find(locals, &array, &Placement::variable);
      if (moved != locals.end() && offset - *array.offset < array.bytes)
        return moved->address - variable.address + offset - *array.offset;
    }
    return offset;
  }
};

struct VirtualRegister : Value {
  bool temporary = false;  // made by lowering, and read only where it was written
};

// A function, lowered. Its ops and analyses point into it, so it stays where it is.
struct Routine {
  std::shared_ptr<const ptx::Function> function;  // after fusion
  uint32_t index = 0;                             // in Program::routines
  std::vector<Op> ops;
  std::vector<OpInfo> infos;
  // By Lockstep and op: the quickest handler for a warp that needs no care. It may run the next ops too, and
  // need not write registers that only those read.
  std::array<std::vector<Handler>, kLocksteps> shortcuts;
  std::vector<VirtualRegister> registers;
  uint32_t register_cells = 0;
  FrameLayout frame;
  Signature signature;

  FlowGraph flow;
  DefUse def_use;
  std::vector<Value> read_before_written;  // registers that some path reads first
  std::array<Strides, kLocksteps> strides;
  // By op: a finding tells of the unwritten bytes that it read, so what comes of them is no news.
  mutable std::vector<std::atomic<bool>> reported;

  // Whether an op leaves nothing that matters of what one of its results held before.
  bool replaces(const OpInfo& op, const Value& result) const {
    return !op.guard || registers[result.reg].temporary;
  }
};

inline uint32_t OpInfo::index() const { return this - routine->infos.data(); }

// A kernel argument that is read at a fixed offset, and so can be spread over the lanes once a launch.
struct ArgumentCell {
  Value value;
  uint32_t offset = 0;
};

// The address of a shared variable, to which each CTA adds its rank.
struct SharedAddressCell {
  Value value;
  uint64_t address = 0;
};

struct Program {
  std::shared_ptr<const ptx::Module> module;
  const GpuModel* gpu = nullptr;                         // that it was lowered for
  std::deque<Routine> routines;                          // the kernel first
  std::unordered_map<uint64_t, const Routine*> callees;  // by address
  std::vector<Cell> literals;
  std::vector<ArgumentCell> argument_cells;
  uint32_t launch_cells = kLaunchCells;
  std::vector<SharedAddressCell> shared_address_cells;
  uint32_t cta_cells = kCtaCells;
  std::vector<Placement> parameters;  // the kernel's; addresses are offsets into its arguments
  SharedLayout shared;
  uint32_t memory_sites = 0;
  uint32_t float_sites = 0;
  bool uses_heap = false;         // or the device runtime
  bool order_matters = false;     // CTAs could tell in which order they ran
  bool only_sums_matter = false;  // and that only by the rounding of sums that they never read
  // Or only by atomics that follow a barrier, as when the last CTA to finish joins the others' results. What
  // comes before those need not wait.
  bool atomics_come_last = false;
  bool waits_for_others = false;  // some loop may be waiting for another thread, or for the host
  bool may_signal_host = false;   // by a volatile or system-wide write, while it runs

  bool ctas_see_each_other() const { return order_matters && !only_sums_matter; }
  const Routine& kernel() const { return routines.front(); }
};

}  // namespace ptxemu
