// What one tcgen05.mma is to do, once its instruction descriptor is known, and where that puts D.
#pragma once

#include <bitset>
#include <optional>

#include "emulator/isa/tcgen05/reach.h"

namespace ptxemu::isa::tcgen05 {

constexpr unsigned kMostColumns = 256;

struct FactorShape {
  ptx::Type type = ptx::Type::None;
  bool is_transposed = false;
  unsigned scale_byte = 0;  // the first in its cell
};

// The part of D that one quarter of a CTA's lanes holds. PTX ISA, "Data Path Layout Organization".
struct Quarter {
  unsigned first_lane = 0;
  unsigned first_row = 0;  // of the CTA's own
  unsigned rows = 0;
  unsigned first_column = 0;  // of the matrix; in tensor memory, all quarters start in one column
  unsigned columns = 0;
};

struct ProductShape : ProductForm {
  // Nothing, after a report, if a device or ptxemu has no such product.
  static std::optional<ProductShape> of(const ProductForm& form, const Reach& reach);

  unsigned depth() const { return is_sparse ? 2 * terms : terms; }  // K
  // How many elements 16 bytes hold. Except in the kinds for fp4 alone, they are padded to a byte each.
  unsigned per_run() const { return terms / 2; }
  Quarter quarter(unsigned index) const;

  FactorShape a;
  FactorShape b;
  ptx::Type d_type = ptx::Type::F32;
  ptx::Type scale_type = ptx::Type::None;
  unsigned rows = 0;  // in each CTA
  unsigned columns = 0;
  unsigned terms = 0;       // that a row of A stores
  unsigned first_lane = 0;  // 16 for the second of two products that use half the lanes each
  unsigned metadata_column = 0;
  unsigned skipped_columns = 0;            // of B, before those that count
  std::bitset<kMostColumns> zero_columns;  // of those that count
  bool is_negated = false;
  bool saturates = false;
};

}  // namespace ptxemu::isa::tcgen05
