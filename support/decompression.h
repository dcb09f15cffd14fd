#pragma once

#include <cstdint>

namespace ptxemu {

// Whether zstd data of one size can grow to the other, so that a few bytes cannot make a reader allocate a
// gigabyte. RFC 8878: a block takes at least 4 bytes, and gives at most 128 KiB.
constexpr bool zstd_can_yield(uint64_t stored_bytes, uint64_t bytes) {
  return bytes / (32 << 10) <= stored_bytes;
}

}  // namespace ptxemu
