#include "emulator/isa/tcgen05/product_operands.h"

#include <fmt/core.h>

#include "emulator/isa/matrix/matrix.h"

namespace ptxemu::isa::tcgen05 {
namespace {

constexpr unsigned kRunBytes = 16;

template <unsigned kBits>
void unpack_run(const std::byte* run, unsigned count, uint32_t* words, unsigned stride) {
  if constexpr (kBits >= 8) {
    for (unsigned i = 0; i < kRunBytes * 8 / kBits; ++i) {
      uint32_t word = 0;
      std::memcpy(&word, run + i * kBits / 8, kBits / 8);
      words[i * stride] = word;
    }
  } else {
    __uint128_t all = 0;
    std::memcpy(&all, run, count * kBits / 8);
    for (unsigned i = 0; i < count; ++i, all >>= kBits)
      words[i * stride] = static_cast<uint32_t>(all) % (1U << kBits);
  }
}

}  // namespace

bool SharedFactor::add(const Reach& reach, const ProductShape& shape, char matrix) {
  const bool is_a = matrix == 'A';
  const FactorShape& factor = is_a ? shape.a : shape.b;
  const uint64_t descriptor = reach.value(is_a ? ProductForm::kA : ProductForm::kB);
  if (!reach.check_descriptor(descriptor, {&matrix, 1})) return false;
  if (factor.is_transposed && swizzles_pairs(descriptor) != (factor.type == ptx::Type::Tf32)) {
    return reach.refuse(
        fmt::format("{} cannot be transposed with its swizzle", matrix),
        "a transposed tf32 needs the swizzle of 128 bytes in atoms of 32, and no other type may have that");
  }
  if (!factor.is_transposed && swizzles_pairs(descriptor))
    return reach.lack_support("a K-major matrix with swizzle atoms of 32 bytes");
  depth_ = is_a ? shape.terms : shape.depth();
  per_run_ = shape.per_run();
  bits_ = ptx::bits_of(factor.type);
  is_transposed_ = factor.is_transposed;

  const DescribedMatrix described(descriptor, is_transposed_, swizzles_pairs(descriptor));
  if (!is_a && (shape.skipped_columns != 0 || shape.zero_columns.any())) masked_by_ = &shape;
  const unsigned outers = is_a ? shape.rows : shape.skipped_columns + shape.columns / shape.ctas;
  const unsigned step = is_transposed_ ? per_run_ : 1;
  const uint32_t bytes = per_run_ * bits_ / 8;
  runs_.reserve(runs_.size() + outers * depth_ / per_run_);
  AccessBatch reads(reach.issue.warp, reach.issue.op, AccessKind::Read, Completion::ProductGroup, nullptr);
  for (unsigned outer = 0; outer < outers; outer += step) {
    const bool is_read = masked_by_ == nullptr || is_used(outer, step);
    for (unsigned k = 0; k < depth_; k += is_transposed_ ? 1 : per_run_) {
      const uint32_t address = is_transposed_ ? described.address_of(k, outer / per_run_ * kRunBytes)
                                              : described.address_of(outer, k / per_run_ * kRunBytes);
      const Region* region = is_read ? reach.read_shared(address, bytes, reads) : nullptr;
      const uint32_t offset = region != nullptr ? region->offset_of(reach.shared_address(address), 0) : 0;
      runs_.push_back({region, offset, static_cast<uint16_t>(outers_ + outer), static_cast<uint16_t>(k)});
      const Shadow* shadow = region != nullptr ? region->storage->shadow() : nullptr;
      is_clean_ &= shadow == nullptr || shadow->clean(offset, bytes);
    }
  }
  reads.send();
  outers_ += outers;
  return !reach.issue.cta.faulted();
}

bool SharedFactor::is_used(unsigned first, unsigned count) const {
  for (unsigned outer = first; outer < first + count; ++outer) {
    const unsigned column = outer - masked_by_->skipped_columns;
    if (column < masked_by_->columns && !masked_by_->zero_columns[column]) return true;
  }
  return false;
}

Spot SharedFactor::at(unsigned outer, unsigned k) const {
  if (masked_by_ != nullptr) {
    if (masked_by_->zero_columns[outer]) return {.bits = bits_};
    outer += masked_by_->skipped_columns;
  }
  const Run& run = runs_[is_transposed_ ? outer / per_run_ * depth_ + k : (outer * depth_ + k) / per_run_];
  const unsigned bit = (outer - run.outer + k - run.k) * bits_;
  return {run.region, run.offset + bit / 8, static_cast<uint8_t>(bit % 8), bits_};
}

void SharedFactor::unpack(uint32_t* words, std::array<unsigned, 3> strides) const {
  const auto place = [&](unsigned outer, unsigned k) {
    return words + outer / 16 * strides[0] + outer % 16 * strides[1] + k * strides[2];
  };
  if (masked_by_ != nullptr) {
    for (unsigned i = 0; i < masked_by_->columns * depth_; ++i)
      *place(i / depth_, i % depth_) = at(i / depth_, i % depth_).read();
    return;
  }
  static constexpr std::array<std::byte, kRunBytes> kZeros{};
  const auto unpack_one = bits_ == 32   ? unpack_run<32>
                          : bits_ == 16 ? unpack_run<16>
                          : bits_ == 8  ? unpack_run<8>
                          : bits_ == 6  ? unpack_run<6>
                                        : unpack_run<4>;
  for (const Run& run : runs_) {
    unpack_one(run.region != nullptr ? run.region->storage->data() + run.offset : kZeros.data(), per_run_,
               place(run.outer, run.k), strides[is_transposed_ ? 1 : 2]);
  }
}

QuarterOperands::QuarterOperands(const Reach& reached, const ProductShape& product, unsigned index,
                                 const SharedFactor& a, const SharedFactor& b)
    : Quarter(product.quarter(index)),
      reach(reached),
      shape(product),
      uses_d(reach.value(ProductForm::kUsesD) != 0),
      enabled_rows(LaneMask::below(rows) -
                   LaneMask{static_cast<uint32_t>(
                       reach.value(ProductForm::kDisabledLanes + reach.cta.rank() % shape.ctas * 4 + index) >>
                       shape.first_lane)}),
      a_(a),
      b_(b),
      d_column_(reach.cell_named_by(ProductForm::kD).column),
      a_column_(reach.cell_named_by(ProductForm::kA).column),
      a_scales_column_(reach.cell_named_by(ProductForm::kScalesA).column),
      b_scales_column_(reach.cell_named_by(ProductForm::kScalesB).column),
      metadata_column_(reach.cell_named_by(ProductForm::kMetadata).column + shape.metadata_column) {}

// Each quarter reads its own copy of the scales: a column has those of 32 rows of A, or of 32 columns of B.
std::array<QuarterOperands::Span, 4> QuarterOperands::read_spans() const {
  const unsigned scaled = shape.scales != 0 ? 1 : 0;
  return {{{a_column_, shape.a_in_tensor_memory ? 2 * kRunBytes / kTensorCellBytes : 0, "A"},
           {a_scales_column_ + first_row / 32, scaled, "scale_A"},
           {b_scales_column_, scaled * (columns + 31) / 32, "scale_B"},
           {metadata_column_,
            !shape.is_sparse    ? 0U
            : shape.terms <= 16 ? 1
                                : 2,
            "the metadata"}}};
}

bool QuarterOperands::touch() const {
  using enum TensorMemoryEvent::Kind;
  const uint8_t groups = groups_of(first_lane, rows);
  return std::ranges::all_of(read_spans(),
                             [&](const Span& span) {
                               return span.columns == 0 ||
                                      reach.touch(ProductRead, {span.first_column, span.columns, groups},
                                                  span.what);
                             }) &&
         (!enabled_rows || reach.touch(ProductWrite, {d_column_, columns, groups}, "D"));
}

bool QuarterOperands::is_clean() const {
  const Shadow* shadow = reach.cells.storage->shadow();
  if (shadow == nullptr) return true;
  const auto is_all_clean = [&](const Span& span) {
    for (uint32_t column = span.first_column; column < span.first_column + span.columns; ++column) {
      if (!shadow->clean(CellOffset{first_lane, column}.bytes(), rows * kTensorCellBytes)) return false;
    }
    return true;
  };
  return a_.is_clean() && b_.is_clean() && std::ranges::all_of(read_spans(), is_all_clean) &&
         (!uses_d || is_all_clean({d_column_, columns}));
}

Spot QuarterOperands::a_at(unsigned row, unsigned term) const {
  if (!shape.a_in_tensor_memory) return a_.at(first_row + row, term);
  const unsigned bits = ptx::bits_of(shape.a.type);
  const unsigned stride = 8 * kRunBytes / shape.per_run();
  return in_lane(row, a_column_, term * stride + (stride > bits ? first_bit_in_byte(bits) : 0), bits);
}

Spot QuarterOperands::a_scale_at(unsigned row, unsigned part) const {
  return in_lane(row, a_scales_column_ + first_row / 32, (shape.a.scale_byte + part) * 8, 8);
}

Spot QuarterOperands::b_scale_at(unsigned part, unsigned column) const {
  return in_lane(column % 32, b_scales_column_ + column / 32, (shape.b.scale_byte + part) * 8, 8);
}

// A row's metadata has 64 bits in its own lane. Of wider elements it has 32, and rows that are 8 apart swap
// halves.
Spot QuarterOperands::metadata_at(unsigned row, unsigned term) const {
  if (shape.terms > 16) return in_lane(row, metadata_column_, term * 32 / shape.terms * 2, 2);
  const unsigned bit = term * 32 / shape.terms;
  return in_lane(row % 8 + row / 16 * 16 + bit / 16 * 8, metadata_column_, row / 8 % 2 * 16 + bit % 16, 2);
}

ptx::Type QuarterOperands::stored_type() const { return shape.terms == 32 ? ptx::Type::U8 : shape.a.type; }

}  // namespace ptxemu::isa::tcgen05
