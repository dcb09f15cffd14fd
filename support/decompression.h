#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <string_view>

namespace ptxemu {

// Whether zstd data of one size can grow to the other, so that a few bytes cannot make a reader allocate a
// gigabyte. RFC 8878: a block takes at least 4 bytes, and gives at most 128 KiB.
constexpr bool zstd_can_yield(uint64_t stored_bytes, uint64_t bytes) {
  return bytes / (32 << 10) <= stored_bytes;
}

// Whether the data is sound, and fills `out` exactly. A new context would ask for the CPU's features, which
// takes a virtual machine longer than a small frame does.
inline bool zstd_decompress(std::string_view stored, std::span<char> out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  return ZSTD_decompressDCtx(context.get(), out.data(), out.size(), stored.data(), stored.size()) ==
         out.size();
}

}  // namespace ptxemu
