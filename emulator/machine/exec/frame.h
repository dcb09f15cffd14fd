#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/ir/program.h"
#include "emulator/machine/exec/device_stack.h"
#include "emulator/machine/memory/local_rows.h"
#include "emulator/machine/poison/register_poison.h"

namespace ptxemu {

constexpr uint32_t kFrameAlignment = 1024;

// One call of a routine, by the lanes that made it together.
struct Frame {
  Frame(const Routine& called, const PoisonPolicy& policy);

  // Readies the frame, new or used, for a call from `from` (null for the kernel's).
  void open(Frame* from, const Op* call_op, LaneMask entering, const PoisonPolicy& policy);
  void open_for_kernel(LaneMask entering, const PoisonPolicy& policy) {
    if (!is_bare_) return open(nullptr, nullptr, entering, policy);
    lanes = entering;
    in_lockstep = true;
    suspended_at = nullptr;
  }
  // Adds `bytes` for each lane on top of the stack, and returns their local address.
  uint32_t allocate(uint32_t bytes, uint32_t alignment, const PoisonPolicy& policy);
  void free_from(uint32_t address);
  const Region& parameters() const { return locals.front(); }
  // The object at a generic address, in this frame or a caller's.
  const Region* region_at(uint64_t address) const {
    const Frame* owner = this;
    while (owner->caller != nullptr && address < kLocalBase + owner->start) owner = owner->caller;
    for (const Region& region : owner->locals) {
      if (address - region.object.start < region.object.bytes) return &region;
    }
    return nullptr;
  }

  const Routine& routine;
  std::vector<Cell> registers;
  RegisterPoison poison;
  std::vector<Region> locals;   // the parameters, the variables, then whatever alloca made
  std::vector<LocalRows> rows;  // of all but those last

  Frame* caller = nullptr;
  const Op* call = nullptr;
  uint32_t depth = 0;
  uint32_t start = 0;  // the local addresses that it takes
  uint32_t end = 0;
  uint64_t stack_bytes = 0;  // of its variables and its callers'
  DeviceStack device_stack;
  LaneMask lanes;            // that have not left it yet
  bool in_lockstep = false;  // no lanes have rejoined, and only the handlers have computed

  // An Accelerator keeps some registers here, as one number for all lanes. While the frame waits at
  // `suspended_at`, their cells are stale.
  std::vector<uint64_t> scalars;
  const void* keeper = nullptr;  // the code that they are laid out for
  const Op* suspended_at = nullptr;
  LaneMask suspended_lanes;

 private:
  bool is_bare_ = false;  // it has been opened, and there was nothing in it to fill
};

}  // namespace ptxemu
