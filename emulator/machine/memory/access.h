// What a memory op asks of the address space.
#pragma once

#include <algorithm>
#include <cstdint>

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/warp.h"
#include "emulator/machine/memory/address_space.h"

namespace ptxemu {

constexpr uint32_t kCacheLineBytes = 64;
constexpr uint32_t kPrefetchBytes = 1024;  // how far ahead of a warp

// The access that an op makes when its address operand holds `operand`.
inline Access access_of(const Warp& warp, const OpInfo& info, uint64_t operand) {
  const MemoryOperand& memory = *info.memory;
  const uint64_t anchor =
      memory.anchor ? base_of(memory.anchor->space) + warp.read(memory.anchor->address, 0) : 0;
  uint64_t address = generic_address(info, operand);
  // A matrix descriptor has no room for a rank.
  if (info.glue && memory.space == ptx::Space::Shared && shared_rank_of(address) == 0)
    address = with_shared_rank(address, warp.cta_rank());
  return {address, memory.bytes,      memory.space, info.dataflow() != Dataflow::Load, anchor,
          0,       info.adds_floats()};
}

// A function's parameters need no more than that of a word.
inline uint32_t local_alignment_of(const MemoryOperand& memory) {
  return memory.any_alignment ? std::min(memory.element_bytes, kLocalWordBytes) : memory.bytes;
}

// Finds the window for an op whose remembered one missed; null if the access is local, or needs care. The
// window's start is in the op's own space, less its offset, so that it compares with the operand as it is.
const Window* find_window(Warp& warp, const Op& op, unsigned lane, uint64_t operand);

// Tells the log and the listeners of an access by the active lanes, through a window that has either.
void announce(const Warp& warp, const Op& op, const Window& window, AccessKind kind, AccessEvent::Shape shape,
              const uint32_t* offsets);

// These two take runs of `bytes` in a window, at those of the `offsets` that `which` selects.
bool all_clean(const Window& window, const uint32_t* offsets, LaneMask which, uint32_t bytes);
void mark_clean(const Window& window, const uint32_t* offsets, LaneMask which, uint32_t bytes);

}  // namespace ptxemu
