// PTX ISA, "tcgen05.mma": from shared and tensor memory to the tiles of matrix/summing.h, and back.
#include <memory>

#include "emulator/isa/matrix/summing.h"
#include "emulator/isa/tcgen05/product_operands.h"

namespace ptxemu::isa::tcgen05 {
namespace {

using blocks::kColumns;
using blocks::kMostTerms;
using blocks::kRows;
using numerics::kF16;

constexpr unsigned kLargestB = kMostColumns * 2 * kMostTerms;

// Too large for a stack.
struct Workspace {
  std::array<uint32_t, kLargestB> words;
  blocks::Factors<kLargestB> b;                                   // column by column
  std::array<uint32_t, kTensorMemoryLanes * kMostTerms> a_words;  // strip by strip
  std::array<uint32_t, kWarpSize * kMostColumns> results;         // of a quarter, column by column
};

blocks::Recipe recipe_for(const ProductShape& shape, const TensorCores& cores) {
  using enum matrix::Summation;
  const matrix::Summation summation = shape.d_type == ptx::Type::S32
                                          ? (shape.saturates ? Saturating : Wrapping)
                                      : shape.terms == 64 ? Groups
                                      : shape.terms == 32 ? NarrowBlocks
                                                          : Blocks;
  blocks::Recipe recipe(summation, cores, shape.a.type, shape.b.type, shape.d_type == ptx::Type::F16);
  recipe.terms = recipe.block_terms = shape.terms;
  recipe.scale_type = shape.scale_type;
  recipe.scales = shape.scales;
  for (unsigned term = 0; term < shape.terms; ++term) recipe.groups[term] = term / blocks::kGroupTerms;
  return recipe;
}

template <unsigned kBytes, bool kSparse>
class QuarterProduct {
 public:
  // NOLINTNEXTLINE(*-member-init): the buffers are filled before use
  QuarterProduct(const QuarterOperands& operands, const blocks::Recipe& recipe, Workspace& workspace)
      : operands_(operands), shape_(operands.shape), recipe_(recipe), workspace_(workspace) {}

  // Fills the workspace's results, and says whether they are all finite.
  bool run() {
    const uint32_t exponent = shape_.d_type == ptx::Type::S32 ? 0 : numerics::kF32.infinity();
    uint32_t carries = 0;
    for (unsigned row = 0; row < operands_.rows; row += kRows) {
      widen_a(row);
      for (unsigned column = 0; column < operands_.columns; column += kColumns) {
        std::array<uint16_t, kColumns> starts;
        for (unsigned i = 0; i < kColumns; ++i)
          starts[i] = (operands_.first_column + column + i) * shape_.depth();
        blocks::Tile<uint32_t> sums;
        blocks::Scales scales;
        load_d(row, column, sums);
        read_scales(row, column, scales);
        blocks::add_terms<kBytes, kSparse>(
            sums, a_,
            {workspace_.b.values.data(), workspace_.b.exponents.data(), starts.data(), rows_of_b_.data()},
            recipe_, scales);
        for (const uint32_t sum : sums) carries |= (sum & exponent) + numerics::kF32.min_normal();
        keep(row, column, sums);
      }
    }
    return carries >> 31 == 0;
  }

 private:
  void widen_a(unsigned first) {
    const unsigned count = kRows * shape_.terms;
    uint32_t* words = &workspace_.a_words[(operands_.first_row + first) * shape_.terms];
    for (unsigned i = 0; shape_.a_in_tensor_memory && i < count; ++i)
      words[i] = operands_.a_at(first + i % kRows, i / kRows).read();
    blocks::widen(shape_.a.type, words, count, 0, a_.values.data());
    blocks::find_exponents(a_, count, recipe_.mode.a_min_exponent);
    for (unsigned i = 0; shape_.is_negated && i < count; ++i) a_.values[i] ^= numerics::kF32.sign_bit();
    for (unsigned i = 0; i < (kSparse ? count : shape_.terms); ++i) {
      rows_of_b_[i] =
          !kSparse ? i
                   : matrix::sparse_row_of_b(operands_.stored_type(), i / kRows,
                                             operands_.metadata_at(first + i % kRows, i / kRows).read());
    }
  }

  void read_scales(unsigned row, unsigned column, blocks::Scales& scales) const {
    for (unsigned part = 0; part < shape_.scales; ++part) {
      for (unsigned i = 0; i < kRows; ++i) scales.a[part][i] = operands_.a_scale_at(row + i, part).read();
      for (unsigned i = 0; i < kColumns; ++i)
        scales.b[part][i] = operands_.b_scale_at(part, column + i).read();
    }
  }

  void load_d(unsigned row, unsigned column, blocks::Tile<uint32_t>& sums) const {
    if (!operands_.uses_d) return sums.fill(0);
    for (unsigned i = 0; i < kColumns; ++i)
      std::memcpy(&sums[i * kRows], d_ + CellOffset{row, column + i}.bytes(), kRows * kTensorCellBytes);
    if (shape_.d_type == ptx::Type::F16) {
      for (uint32_t& sum : sums) sum = blocks::bits(numerics::host::widen_half<kF16>(sum));
    }
    if (shift_of_d_ == 0) return;
    for (uint32_t& sum : sums) sum = blocks::bits(blocks::value(sum) / static_cast<float>(1 << shift_of_d_));
  }

  void keep(unsigned row, unsigned column, blocks::Tile<uint32_t>& sums) const {
    if (shape_.d_type == ptx::Type::F16) {
      for (uint32_t& sum : sums) sum = numerics::host::f32_to_half<kF16>(sum);
    }
    for (unsigned i = 0; i < kColumns; ++i)
      std::memcpy(&workspace_.results[(column + i) * operands_.rows + row], &sums[i * kRows],
                  kRows * kTensorCellBytes);
  }

  const QuarterOperands& operands_;
  const ProductShape& shape_;
  const blocks::Recipe& recipe_;
  Workspace& workspace_;
  const std::byte* d_ = operands_.reach.cells.storage->data() + operands_.d_at(0, 0).offset;
  const uint64_t shift_of_d_ = operands_.reach.value(ProductForm::kScaleOfD);
  blocks::Strip a_;
  std::array<uint16_t, kRows * kMostTerms> rows_of_b_;
};

// `poisons` is empty if there are none.
void write_results(const QuarterOperands& operands, const uint32_t* results,
                   const std::vector<Poison>& poisons) {
  const Storage& storage = *operands.reach.cells.storage;
  Shadow* shadow = storage.shadow();
  const uint32_t first = operands.d_at(0, 0).offset;
  const bool is_plain = poisons.empty() && operands.enabled_rows == LaneMask::below(operands.rows);
  const unsigned run = is_plain ? operands.rows : 1;
  for (unsigned column = 0; column < operands.columns; ++column) {
    for (const unsigned row : is_plain ? LaneMask::only(0) : operands.enabled_rows) {
      const uint32_t offset = first + CellOffset{row, column}.bytes();
      const unsigned index = column * operands.rows + row;
      std::memcpy(storage.data() + offset, results + index, run * kTensorCellBytes);
      if (shadow == nullptr) continue;
      poisons.empty() ? shadow->mark_clean(offset, run * kTensorCellBytes)
                      : shadow->write(offset, kTensorCellBytes, poisons[index]);
    }
  }
}

template <unsigned kBytes, bool kSparse>
void multiply_in(const Reach& reach, const ProductShape& shape, const blocks::Recipe& recipe,
                 const SharedFactor& b, Workspace& workspace) {
  SharedFactor a;
  if (!shape.a_in_tensor_memory && !a.add(reach, shape, 'A')) return;
  a.unpack(workspace.a_words.data(), {kRows * shape.terms, 1, kRows});
  for (unsigned index = 0; index < 4; ++index) {
    const QuarterOperands operands(reach, shape, index, a, b);
    if (!operands.touch()) return;
    if (!operands.enabled_rows) continue;
    const bool is_finite = QuarterProduct<kBytes, kSparse>(operands, recipe, workspace).run();
    const bool is_suspect = !operands.is_clean() || (!is_finite && reach.cta.context().policy.non_finite);
    if (reach.issue.cta.single_stepped()) tell_listeners(operands);
    const uint32_t* results = workspace.results.data();
    write_results(operands, results,
                  is_suspect ? poison_of_results(operands, results) : std::vector<Poison>());
  }
  if (shape.shifts_a) shift_rows(reach, reach.cell_named_by(ProductForm::kA).column);
}

Workspace& workspace_of_thread() {
  thread_local const auto workspace = std::make_unique_for_overwrite<Workspace>();
  return *workspace;
}

template <unsigned kBytes, bool kSparse>
const Op* multiply_matrices(Warp& warp, const Op* op) {
  Issue issue(warp, op);
  issue.check_sources();
  Workspace& workspace = workspace_of_thread();
  for (const unsigned lane : warp.active()) {
    const std::optional<ProductShape> shape =
        ProductShape::of(std::bit_cast<ProductForm>(op->mode), {issue, lane, issue.cta});
    if (!shape) return nullptr;
    SharedFactor b;
    Reach::for_each(issue, lane, shape->ctas, [&](const Reach& reach) { b.add(reach, *shape, 'B'); });
    if (issue.cta.faulted()) return nullptr;

    const blocks::Recipe recipe = recipe_for(*shape, issue.cta.context().gpu().tensor_cores);
    const unsigned count = shape->columns * shape->depth();
    b.unpack(workspace.words.data(), {16 * shape->depth(), shape->depth(), 1});
    blocks::widen(shape->b.type, workspace.words.data(), count, 0, workspace.b.values.data());
    blocks::find_exponents(workspace.b, count, recipe.mode.b_min_exponent);
    Reach::for_each(issue, lane, shape->ctas, [&](const Reach& reach) {
      multiply_in<kBytes, kSparse>(reach, *shape, recipe, b, workspace);
    });
  }
  return issue.next();
}

template <bool kSparse>
constexpr Builds kProductBuilds{baseline_build<multiply_matrices<16, kSparse>>,
                                avx2_build<multiply_matrices<32, kSparse>>,
                                avx512_build<multiply_matrices<64, kSparse>>};

}  // namespace

Semantics multiply(const ProductForm& form) {
  return {form.is_sparse ? kProductBuilds<true> : kProductBuilds<false>, std::bit_cast<uint64_t>(form)};
}

}  // namespace ptxemu::isa::tcgen05
