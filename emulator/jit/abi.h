// What compiled code and the emulator agree on. The code names no symbol, so it runs wherever it is mapped.
#pragma once

#include <cstddef>
#include <cstdint>

#include "emulator/machine/memory/local_rows.h"
#include "emulator/machine/poison/register_poison.h"

namespace ptxemu::jit {

struct Context {
  uint32_t active = 0;  // the lanes that are running
  uint32_t exited = 0;  // those that have ended, which the warp has yet to learn
  uint32_t turns_left = 0;
  uint32_t frame_start = 0;
  uint32_t* flushes_left = nullptr;  // the Stepper's
  std::byte* const* banks = nullptr;
  const LocalRows* locals = nullptr;  // the frame's
  RegisterPoison::Summary poisoned;

  // Runs an op by its handler. Returns whether compiled code may go on.
  uint32_t (*run_call)(Context*, uint32_t op) = nullptr;
  // The bytes of Plan::fetches[fetch], where its window did not serve. Null if some lane's load needs care.
  const std::byte* (*find_bytes)(Context*, uint32_t fetch, uint64_t base, uint32_t lanes) = nullptr;
  void (*mark_clean)(const Window*, uint64_t offset, uint64_t bytes) = nullptr;
  void (*clear_poison)(Context*, uint32_t tracelet) = nullptr;  // in the cells that it overwrites

  // These four are only for code that logs.
  AccessLog* log = nullptr;
  const AccessPattern* patterns = nullptr;  // the plan's
  uint32_t warp_index = 0;
  void (*make_room)(Context*) = nullptr;
  uint32_t has_exchanged = 0;  // the whole warp has, and access listeners have yet to hear

  // These two are only for code that minds poison.
  const WarpPoison* poisons = nullptr;    // the frame's
  const uint32_t* wanted_nans = nullptr;  // see Sightings
  // These two are only for code that inlines calls.
  const uint32_t* frame_bytes = nullptr;  // on a device, by routine
  int64_t spare_stack_bytes = 0;
};

// Runs from the start of a tracelet. Returns the tracelet at which the interpreter is to go on, or one of
// these.
using Entry = uint32_t (*)(Context*, uint32_t tracelet, std::byte* registers, uint64_t* scalars,
                           Window* windows);
constexpr uint32_t kAllExited = ~0U;
constexpr uint32_t kLeftByCall = ~1U;

}  // namespace ptxemu::jit
