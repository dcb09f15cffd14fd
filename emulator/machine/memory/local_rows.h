// A frame's variable or parameters, as whole warps and compiled code reach them. See `interleaved`.
#pragma once

#include <array>
#include <cstdint>

#include "emulator/machine/memory/region.h"

namespace ptxemu {

// Some bytes of a row, as its shadow's bitmap has them.
struct RowBytes {
  // `bytes` has a bit for each byte of a word.
  RowBytes(LaneMask lanes, unsigned bytes)
      : words{nibbles(lanes.bits) * bytes, nibbles(lanes.bits >> 16) * bytes} {}

  std::array<uint64_t, 2> words;

 private:
  // Moves each of 16 bits to four times its place.
  static uint64_t nibbles(uint16_t lanes) {
    if (lanes == UINT16_MAX) return 0x1111'1111'1111'1111;
    uint64_t bits = lanes;
    bits = (bits | bits << 24) & 0x0000'00ff'0000'00ff;
    bits = (bits | bits << 12) & 0x000f'000f'000f'000f;
    bits = (bits | bits << 6) & 0x0303'0303'0303'0303;
    return (bits | bits << 3) & 0x1111'1111'1111'1111;
  }
};

struct LocalRows {
  LocalRows() = default;
  explicit LocalRows(const Region& region)
      : rows(reinterpret_cast<Lanes<uint32_t>*>(region.storage->data())),
        clean_bits(region.storage->shadow() != nullptr ? region.storage->shadow()->bitmap() : nullptr) {}

  bool clean(size_t row, const RowBytes& bytes) const {
    return clean_bits == nullptr ||
           ((bytes.words[0] & ~clean_bits[2 * row]) | (bytes.words[1] & ~clean_bits[2 * row + 1])) == 0;
  }
  void mark_clean(size_t row, const RowBytes& bytes) const {
    if (clean_bits == nullptr) return;
    clean_bits[2 * row] |= bytes.words[0];
    clean_bits[2 * row + 1] |= bytes.words[1];
  }
  // Replaces `bits` of the lanes' words.
  void store(size_t row, const Lanes<uint32_t>& words, LaneMask lanes, uint32_t bits = UINT32_MAX) const {
    const Lanes<uint32_t> given = words;  // so that the compiler need not fear an overlap
    Lanes<uint32_t>& held = rows[row];
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      held[lane] ^= (held[lane] ^ given[lane]) & spread<uint32_t>(lanes, lane) & bits;
  }

  Lanes<uint32_t>* rows = nullptr;
  uint64_t* clean_bits = nullptr;  // null if no poison is tracked
};

}  // namespace ptxemu
