// The ops that matrix instructions are made of. lower/matrix.cpp puts them together.
#pragma once

#include <cstdint>

#include "emulator/ir/matrix.h"
#include "emulator/isa/semantics.h"

namespace ptxemu::isa {

// ---- Products (products.cpp, chains.cpp) ----

// Also sets `info.matrix`, which keeps the handler's tables alive.
Semantics multiply(const matrix::Operation& product, OpInfo& info);
Semantics multiply_in_chains(const matrix::Product& product);  // the forms that are plain fma

// ---- Moving elements (movement.cpp) ----

Semantics load_squares(bool transposed);   // ldmatrix, once its rows are loaded
Semantics store_squares(bool transposed);  // stmatrix, before its rows are stored
Semantics move_square();
Semantics move_elements();  // any rearrangement, as the op's `matrix` has it
// Copies between registers and their elements, all of one size, each in a register of its own.
Semantics pack();
Semantics unpack();

// Which part of a matrix in memory each lane reaches for. A lane's number is cut in two, and each part steps
// through the lines, and through the bytes of a line.
struct LanePattern {
  uint8_t low_bits = 2;
  uint8_t lines_per_low = 0;
  uint8_t lines_per_high = 0;
  uint8_t bytes_per_low = 0;
  uint8_t bytes_per_high = 0;
  uint8_t last_lane = kWarpSize - 1;  // the lanes after it do the same
  uint8_t lines_per_warp = 0;         // of a warpgroup
  uint8_t bytes_per_warp = 0;
};

// PTX ISA, "Shared Memory Matrix Layout". A matrix is made of atoms of a few lines, each as wide as its
// swizzle, which then permutes runs of bytes by the bits of their address.
class DescribedMatrix {
 public:
  // The descriptors of wgmma and tcgen05 agree but for one swizzle, which only the second has.
  DescribedMatrix(uint64_t descriptor, bool transposed, bool swizzles_pairs = false)
      : swizzle_bits_(swizzles_pairs ? 2 : (4 - (descriptor >> 62)) % 4),
        run_bits_(swizzles_pairs ? 5 : 4),
        line_bits_(swizzles_pairs ? 2 : 3),
        phase_(descriptor >> 49 & 7),
        start_(bytes_at(descriptor, 0)),
        to_next_atom_(bytes_at(descriptor, transposed && swizzle_bits_ == 0 ? 32 : 16)),
        to_next_lines_(bytes_at(descriptor, transposed && swizzle_bits_ == 0 ? 16 : 32)) {}

  // A line runs along K, unless the matrix is transposed.
  uint32_t address_of(uint32_t line, uint32_t byte) const {
    const uint32_t width_bits = run_bits_ + swizzle_bits_;
    const uint32_t plain = start_ + (line >> line_bits_) * to_next_lines_ +
                           (below(line, line_bits_) << width_bits) + (byte >> width_bits) * to_next_atom_ +
                           below(byte, width_bits);
    return plain ^ below((plain >> 7) - phase_, swizzle_bits_) << run_bits_;
  }

 private:
  static uint32_t bytes_at(uint64_t descriptor, unsigned bit) {
    return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4;
  }
  static uint32_t below(uint32_t number, uint32_t bit) { return number & ((1U << bit) - 1); }

  uint32_t swizzle_bits_;  // how many it permutes
  uint32_t run_bits_;
  uint32_t line_bits_;
  uint32_t phase_;
  uint32_t start_;
  uint32_t to_next_atom_;
  uint32_t to_next_lines_;
};

// Sources: the matrix's address, its stride in elements, the bits of an element, and the first line.
Semantics strided_addresses(const LanePattern& pattern, Width width);
// Sources: a matrix descriptor, the first line, and the first byte. A line runs along K unless `transposed`.
Semantics described_addresses(const LanePattern& pattern, bool transposed);
// A predicate that holds in the first lanes, if the source does (or does not).
Semantics first_lanes(unsigned count, bool negated);

// ---- Waiting ----

Semantics commit_products();
Semantics await_products(uint32_t pending);
Semantics gather_warpgroup();

}  // namespace ptxemu::isa
