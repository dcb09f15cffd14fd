#pragma once

#include <cstdint>

namespace ptxemu {

// wyhash's step: both halves of a wide product. The constants keep either factor from being zero.
inline uint64_t fold_hash(uint64_t a, uint64_t b) {
  __extension__ const auto product =
      static_cast<unsigned __int128>(a ^ 0xa076'1d64'78bd'642f) * (b ^ 0xe703'7ed1'a0b4'28db);
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

}  // namespace ptxemu
