// PTX ISA, "Contents of the mbarrier object". Programs may not look inside one, so the layout is ours.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace ptxemu {

struct Mbarrier {
  static constexpr int64_t kLargestCount = (1 << 20) - 1;

  uint64_t live : 2 = 1;  // memory that is all zeros or all ones holds no mbarrier
  uint64_t expected : 20 = 0;
  int64_t bytes : 21 = 0;  // the manual's tx-count
  uint64_t pending : 20 = 0;
  uint64_t parity : 1 = 0;  // of the current phase

  static Mbarrier at(const std::byte* host) {
    Mbarrier barrier;
    std::memcpy(static_cast<void*>(&barrier), host, sizeof barrier);
    return barrier;
  }
  void store(std::byte* host) const { std::memcpy(host, this, sizeof *this); }
  bool valid() const { return live == 1; }

  // Starts the next phase if this one is complete, and says whether it did.
  bool advance() {
    if (pending != 0 || bytes != 0) return false;
    parity ^= 1U;
    pending = expected;
    return true;
  }

  // What an arrival gives its thread. The bits that mean something are where an H100 has them.
  uint64_t token() const { return uint64_t{parity} << 63 | ((0 - uint64_t{pending}) & kLargestCount) << 43; }
  static uint32_t parity_in(uint64_t token) { return token >> 63; }
  static uint32_t pending_in(uint64_t token) { return (0 - (token >> 43)) & kLargestCount; }
};
static_assert(sizeof(Mbarrier) == sizeof(uint64_t));

}  // namespace ptxemu
