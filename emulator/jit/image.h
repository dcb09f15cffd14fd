// Machine code as the compiler gives it and the cache keeps it: a header, and then bytes that run at any
// address.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace ptxemu::jit {

struct ImageHeader {
  static constexpr std::array<char, 8> kMagic{'p', 't', 'x', 'c', 'o', 'd', 'e', '1'};

  std::array<char, 8> magic = kMagic;
  uint64_t entry = 0;  // counts from the header's end
  uint64_t checksum = 0;
  std::array<char, 40> unused{};

  uint64_t checksum_of(std::string_view code) const {
    return XXH3_64bits_withSeed(code.data(), code.size(), entry);
  }
};

}  // namespace ptxemu::jit
