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
