#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "emulator/common/protection.h"
#include "emulator/machine/memory/object.h"
#include "emulator/machine/memory/storage.h"

namespace ptxemu {

struct Region;

// What a memory op needs to check and translate addresses in one object: each remembers the last.
struct Window {
  static constexpr uint64_t kLargest = uint64_t{1} << 31;  // so that offsets fit 32-bit lanes

  uint64_t start = 0;  // generic
  uint32_t bytes = 0;
  uint32_t lane_stride = 0;  // local memory gives each lane its own copy
  std::byte* host = nullptr;
  Shadow* shadow = nullptr;
  uint64_t shadow_offset = 0;
  bool contended = false;                   // other host threads may be using it
  uint8_t misalignment = 0;                 // of its start, for the accesses of the op that remembers it
  const Region* listened_region = nullptr;  // its object, if anyone listens to accesses there

  static inline constinit const std::atomic<uint64_t> kAllClean = UINT64_MAX;
  const std::atomic<uint64_t>* clean_prefix = &kAllClean;  // the shadow's

  bool known_clean() const {
    return shadow_offset + bytes + uint64_t{lane_stride} * (kWarpSize - 1) <=
           clean_prefix->load(std::memory_order_relaxed);
  }
};

// An object, and where its bytes are.
struct Region {
  Object object;
  std::shared_ptr<Storage> storage;
  uint64_t storage_offset = 0;
  uint32_t lane_stride = 0;
  std::shared_ptr<const ProtectedRanges> protected_ranges;  // null if all is open

  bool allows(uint64_t start, uint64_t bytes, bool writes) const {
    return !protected_ranges || ptxemu::allows(protection_of(*protected_ranges, start, bytes), writes);
  }
  bool is_shared_by_threads() const { return object.allocation || object.space == ptx::Space::Shared; }
  uint64_t offset_of(uint64_t address, unsigned lane) const {
    return storage_offset + (address - object.start) + uint64_t{lane} * lane_stride;
  }
  Window window_around(uint64_t address) const {
    constexpr uint64_t kStep = Window::kLargest / 2;
    const uint64_t skipped = object.bytes <= Window::kLargest ? 0 : (address - object.start) / kStep * kStep;
    Shadow* shadow = storage->shadow();
    return {object.start + skipped,
            static_cast<uint32_t>(std::min(object.bytes - skipped, Window::kLargest)),
            lane_stride,
            storage->data() + storage_offset + skipped,
            shadow,
            storage_offset + skipped,
            object.allocation != nullptr,
            0,
            nullptr,
            shadow != nullptr ? &shadow->clean_prefix() : &Window::kAllClean};
  }
};

}  // namespace ptxemu
