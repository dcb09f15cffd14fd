// Where each state space appears among generic addresses.
#pragma once

#include <cstdint>

#include "frontend/types.h"

namespace ptxemu {

constexpr uint64_t kSpaceBytes = uint64_t{1} << 32;  // of each space but the global one

constexpr uint64_t kDeviceRangeStart = 0x1ff0'0000'0000;
constexpr uint64_t kGridWorkspace = 0x1ff0'8000'0000;  // of a cooperative launch
constexpr uint64_t kSharedBase = 0x1ff1'0000'0000;
constexpr uint64_t kLocalBase = 0x1ff3'0000'0000;
constexpr uint64_t kConstBase = 0x1ff5'0000'0000;
constexpr uint64_t kCodeBase = 0x1ff7'0000'0000;
constexpr uint64_t kGlobalBase = 0x2000'0000'0000;
constexpr uint64_t kDeviceRangeEnd = 0x3000'0000'0000;

// Parameters live in the local space: a function's in its frame, and the kernel's above every frame.
constexpr uint32_t kStackStart = 0x1'0000;
constexpr uint32_t kKernelArgumentsStart = 0x4000'0000;

constexpr uint32_t kGroupScratchBytes = 288;  // what cooperative groups may use of kReservedSharedBytes

constexpr uint64_t kFunctionSpacing = 16;
constexpr uint64_t function_address(uint32_t index) { return kCodeBase + index * kFunctionSpacing; }

// What to add to an address in `space` to make it generic.
constexpr uint64_t base_of(ptx::Space space) {
  switch (space) {
    case ptx::Space::Shared:
    case ptx::Space::SharedCluster: return kSharedBase;
    case ptx::Space::Local:
    case ptx::Space::Param: return kLocalBase;
    case ptx::Space::Const: return kConstBase;
    default: return 0;
  }
}

constexpr ptx::Space space_at(uint64_t generic) {
  if (generic - kSharedBase < kSpaceBytes) return ptx::Space::Shared;
  if (generic - kLocalBase < kSpaceBytes) return ptx::Space::Local;
  if (generic - kConstBase < kSpaceBytes) return ptx::Space::Const;
  return ptx::Space::Global;
}

// As on an H100, the top byte of a shared address is the rank in its cluster of the CTA that owns it. These
// take generic addresses too.
constexpr unsigned kRankShift = 24;
constexpr uint32_t shared_rank_of(uint64_t address) { return static_cast<uint32_t>(address) >> kRankShift; }
constexpr uint32_t shared_offset_of(uint64_t address) { return address % (1U << kRankShift); }
constexpr uint64_t with_shared_rank(uint64_t address, uint32_t rank) {
  return address >> 32 << 32 | rank << kRankShift | shared_offset_of(address);
}

// Blackwell's tensor memory lies in the shared space, where no shared variable can. So all that follows
// shared memory follows it too. It is stored column by column.
constexpr uint32_t kTensorMemoryStart = 1 << 23;
constexpr uint32_t kTensorMemoryLanes = 128;
constexpr uint32_t kTensorMemoryColumns = 512;
constexpr uint32_t kTensorCellBytes = 4;
constexpr uint32_t kTensorColumnBytes = kTensorMemoryLanes * kTensorCellBytes;
constexpr uint32_t kTensorMemoryBytes = kTensorMemoryColumns * kTensorColumnBytes;
constexpr bool is_tensor_memory(uint64_t generic) {
  return space_at(generic) == ptx::Space::Shared &&
         shared_offset_of(generic) - kTensorMemoryStart < kTensorMemoryBytes;
}

}  // namespace ptxemu
