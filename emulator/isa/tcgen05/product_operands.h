// Where the elements of one tcgen05.mma lie, in shared memory and in tensor memory.
#pragma once

#include <cstring>
#include <vector>

#include "emulator/isa/tcgen05/product_shape.h"

namespace ptxemu::isa::tcgen05 {

// Where an element starts. One with no region was a bad access, and counts as zero.
struct Spot {
  const Region* region = nullptr;
  uint32_t offset = 0;  // in the region's storage
  uint8_t bit = 0;
  uint8_t bits = 0;

  unsigned bytes() const { return (bit + bits + 7) / 8; }
  uint64_t address() const { return region->object.start + offset; }
  uint32_t read() const {
    uint32_t word = 0;
    if (region != nullptr) std::memcpy(&word, region->storage->data() + offset, bytes());
    return word >> bit & low_bits(bits);
  }
};

// A, or B, in shared memory, as runs of 16 bytes. `outer` is a row of A or a column of B.
class SharedFactor {
 public:
  // Checks and announces the accesses, and adds what the CTA holds of the matrix. A pair has half of B each.
  bool add(const Reach& reach, const ProductShape& shape, char matrix);

  bool is_clean() const { return is_clean_; }
  Spot at(unsigned outer, unsigned k) const;
  // Puts each element in a word of its own, at `outer / 16 * strides[0] + outer % 16 * strides[1] + k *
  // strides[2]`.
  void unpack(uint32_t* words, std::array<unsigned, 3> strides) const;

 private:
  struct Run {
    const Region* region;
    uint32_t offset;
    uint16_t outer;  // of its first element
    uint16_t k;
  };

  bool is_used(unsigned first, unsigned count) const;  // any of these that shared memory has

  std::vector<Run> runs_;                    // by `outer`, and then by K
  const ProductShape* masked_by_ = nullptr;  // if it is a B with columns skipped or zeroed
  unsigned outers_ = 0;
  unsigned depth_ = 0;
  unsigned per_run_ = 0;
  uint8_t bits_ = 0;
  bool is_transposed_ = false;
  bool is_clean_ = true;
};

// All that one quarter of a CTA's lanes reads and writes. Rows and columns count from the quarter's first.
class QuarterOperands : public Quarter {
 public:
  QuarterOperands(const Reach& reached, const ProductShape& product, unsigned index, const SharedFactor& a,
                  const SharedFactor& b);

  // Checks and announces its accesses to tensor memory. False if that stops the kernel.
  bool touch() const;
  bool is_clean() const;

  Spot a_at(unsigned row, unsigned term) const;
  Spot b_at(unsigned k, unsigned column) const { return b_.at(first_column + column, k); }
  Spot d_at(unsigned row, unsigned column) const {
    return in_lane(row, d_column_ + column, 0, ptx::bits_of(shape.d_type));
  }
  Spot a_scale_at(unsigned row, unsigned part) const;
  Spot b_scale_at(unsigned part, unsigned column) const;
  Spot metadata_at(unsigned row, unsigned term) const;
  ptx::Type stored_type() const;  // for matrix::sparse_row_of_b

  const Reach& reach;
  const ProductShape& shape;
  const bool uses_d;
  const LaneMask enabled_rows;

 private:
  struct Span {
    uint32_t first_column;
    uint32_t columns;
    std::string_view what;
  };

  std::array<Span, 4> read_spans() const;  // but for D's
  Spot in_lane(unsigned lane, unsigned column, unsigned bit, unsigned bits) const {
    const CellOffset cell{first_lane + lane, column + bit / 32};
    return {&reach.cells, cell.bytes() + bit % 32 / 8, static_cast<uint8_t>(bit % 8),
            static_cast<uint8_t>(bits)};
  }

  const SharedFactor& a_;
  const SharedFactor& b_;
  uint32_t d_column_;
  uint32_t a_column_;
  uint32_t a_scales_column_;
  uint32_t b_scales_column_;
  uint32_t metadata_column_;
};

// These two (product_flow.cpp) come before D is written. `results` has a word for each element, column by
// column. The first gives their poison.
std::vector<Poison> poison_of_results(const QuarterOperands& operands, const uint32_t* results);
void tell_listeners(const QuarterOperands& operands);

}  // namespace ptxemu::isa::tcgen05
