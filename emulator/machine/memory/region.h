#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "emulator/common/protection.h"
#include "emulator/machine/memory/object.h"
#include "emulator/machine/memory/storage.h"
#include "emulator/machine/survey/access_log.h"

namespace ptxemu {

struct Region;

// What a memory op needs to check and translate addresses in one object: each remembers the last.
struct Window {
  static constexpr uint64_t kLargest = uint64_t{1} << 31;  // so that offsets fit 32-bit lanes
  static constexpr uint32_t kClaimedBytes = 64 << 10;      // see AddressSpace::claim

  uint64_t start = 0;  // generic
  uint32_t bytes = 0;
  std::byte* host = nullptr;
  Shadow* shadow = nullptr;
  uint64_t shadow_offset = 0;
  bool is_global = false;
  bool contended = false;                   // other host threads may be using it
  uint8_t misalignment = 0;                 // of its start, for the accesses of the op that remembers it
  const Region* listened_region = nullptr;  // its object, if anyone listens to accesses there

  static inline constinit const std::atomic<uint64_t> kAllClean = UINT64_MAX;
  const std::atomic<uint64_t>* clean_prefix = &kAllClean;  // the shadow's

  LogTap tap;
  uint32_t unheard_bytes = 0;  // for compiled code: `bytes`, unless anyone listens

  bool known_clean() const { return shadow_offset + bytes <= clean_prefix->load(std::memory_order_relaxed); }
};

// Local memory is interleaved, as on a device: a row holds one word of every lane. So lanes that agree on an
// address move a row, as they would a register.
constexpr uint32_t kLocalWordBytes = 4;
constexpr uint32_t kLocalRowBytes = kLocalWordBytes * kWarpSize;
template <class Offset>
constexpr Offset interleaved(Offset offset, unsigned lane) {
  return offset / kLocalWordBytes * kLocalRowBytes + lane * kLocalWordBytes + offset % kLocalWordBytes;
}

// An object, and where its bytes are.
struct Region {
  Object object;
  std::shared_ptr<Storage> storage;
  uint64_t storage_offset = 0;
  bool per_lane = false;                                    // it is local memory, which no Window can show
  std::shared_ptr<const ProtectedRanges> protected_ranges;  // null if all is open

  bool allows(uint64_t start, uint64_t bytes, bool writes) const {
    return !protected_ranges || ptxemu::allows(protection_of(*protected_ranges, start, bytes), writes);
  }
  bool is_shared_by_threads() const { return object.allocation || object.space == ptx::Space::Shared; }
  uint64_t offset_of(uint64_t address, unsigned lane) const {
    return per_lane ? interleaved(address - object.start, lane) : storage_offset + (address - object.start);
  }
  // Calls `visit(offset, done, bytes)` with each run in the storage of some bytes that a lane sees in a row.
  template <class Visit>
  void for_each_run(uint64_t address, unsigned lane, uint64_t bytes, Visit visit) const {
    for (uint64_t done = 0, run = 0; done < bytes; done += run) {
      run = std::min(bytes - done, per_lane ? kLocalWordBytes - (address + done) % kLocalWordBytes : bytes);
      visit(offset_of(address + done, lane), done, run);
    }
  }
  void read(uint64_t address, unsigned lane, void* to, uint64_t bytes) const;
  void write(uint64_t address, unsigned lane, const void* from, uint64_t bytes) const;
  // These two take one value, of up to 8 bytes.
  Poison poison_at(uint64_t address, unsigned lane, unsigned bytes) const;
  void set_poison(uint64_t address, unsigned lane, unsigned bytes, const Poison& poison) const;
  Window window_around(uint64_t address) const {
    constexpr uint64_t kStep = Window::kLargest / 2;
    const uint64_t skipped = object.bytes <= Window::kLargest ? 0 : (address - object.start) / kStep * kStep;
    Shadow* shadow = storage->shadow();
    return {object.start + skipped,
            static_cast<uint32_t>(std::min(object.bytes - skipped, Window::kLargest)),
            storage->data() + storage_offset + skipped,
            shadow,
            storage_offset + skipped,
            object.allocation != nullptr,
            object.allocation != nullptr,
            0,
            nullptr,
            shadow != nullptr ? &shadow->clean_prefix() : &Window::kAllClean};
  }
};

}  // namespace ptxemu
