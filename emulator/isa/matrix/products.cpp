// The products of mma, wmma and wgmma: from fragments to the tiles of blocks.h, and back.
#include <memory>

#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/matrix/results.h"
#include "emulator/isa/matrix/summing.h"

namespace ptxemu::isa {
namespace {

using blocks::find_exponents;
using blocks::kColumns;
using blocks::kElements;
using blocks::kRows;
using blocks::Tile;
using blocks::widen;
using matrix::Fragment;
using matrix::Place;
using matrix::Product;
using matrix::Summation;
using numerics::kF16;
using numerics::host::bits;
using numerics::host::widen_half;
using ptx::Type;

constexpr unsigned kLargestB = 64 * 256;
constexpr unsigned kPairWords = 2 * kWarpSize;

// Single bits stay in their words.
unsigned step_of(const Fragment& fragment) {
  return fragment.bits() == 1 ? 32 : fragment.is_padded() ? 8 : fragment.bits();
}

// The column of the matrix that one of a Tile is.
unsigned matrix_column(unsigned i) { return i / 8 * 8 + i % 4 * 2 + i % 8 / 4; }

// Where each factor will be once it is widened. Both matrices are widened in the order that they lie in.
struct Plan : matrix::Operation {
  explicit Plan(const Operation& operation);

  Product upright;  // with the rows of A and C running down the lanes
  blocks::Recipe recipe;
  unsigned b_operands = 0;
  unsigned halves = 1;          // of A that are widened apart: two, if each block has registers of its own
  std::vector<unsigned> terms;  // columns of A, in the order of a Strip
  std::vector<unsigned> register_columns;  // those that lane 0 has at the bottom of a register
  std::vector<uint16_t> b_rows;
  std::vector<uint16_t> b_terms;    // the row for each of `terms`, if A is dense
  std::vector<uint16_t> b_columns;  // in the order of a Tile
};

Plan::Plan(const Operation& operation) : Operation(operation), upright(*product()) {
  if (upright.c.columns[1].lane != 0) {
    const Product& wide = *product();
    upright.a = wide.b.transposed();
    upright.b = wide.a.transposed();
    upright.c = wide.c.transposed();
    upright.d = wide.d.transposed();
  }
  const Fragment& a = upright.a;
  const Fragment& b = upright.b;

  recipe = {upright.summation, upright.tensor_cores, a.type, b.type,
            upright.c.type == Type::F16 && upright.d.type == Type::F16};
  recipe.terms = a.columns.size();
  recipe.block_terms = upright.second_block != 0 ? recipe.terms / 2 : recipe.terms;
  if (upright.a_scales) {
    recipe.scale_type = upright.a_scales->type;
    recipe.scales = upright.a_scales->columns.size();
  }

  halves = upright.second_block == recipe.block_terms ? 2 : 1;
  for (unsigned first = 0; first < recipe.terms; first += recipe.terms / halves) {
    for (unsigned bit = 0; bit < 32; bit += step_of(a)) {
      for (unsigned term = first; term < first + recipe.terms / halves; ++term) {
        if (a.columns[term].bit != bit) continue;
        recipe.groups.at(terms.size()) = term / blocks::kGroupTerms;
        terms.push_back(term);
        if (bit == 0 && a.columns[term].lane == 0) register_columns.push_back(term);
      }
    }
  }
  recipe.terms = terms.size();  // of single bits, a word is a term
  b_operands = b.operands();
  const auto offset = [&](const Place& place, const Place& origin) {
    return (place.bit / step_of(b) * b_operands + place.operand - origin.operand) * kWarpSize + place.lane;
  };
  for (const Place& row : b.rows) b_rows.push_back(offset(row, b.rows.front()));
  for (const unsigned term : terms) b_terms.push_back(b_rows[term]);
  for (unsigned i = 0; i < b.columns.size(); ++i)
    b_columns.push_back(offset(b.columns[matrix_column(i)], b.columns.front()));
}

// A register has eight rows of four words. These make it half of four columns, and the other way round.
void to_columns(const uint32_t* __restrict cell, uint32_t* __restrict columns) {
#pragma GCC unroll 1
  for (unsigned row = 0; row < 8; ++row) {
    for (unsigned i = 0; i < 4; ++i) columns[i * kRows + row] = cell[row * 4 + i];
  }
}

void from_columns(const uint32_t* __restrict columns, uint32_t* __restrict cell) {
#pragma GCC unroll 1
  for (unsigned row = 0; row < 8; ++row) {
    for (unsigned i = 0; i < 4; ++i) cell[row * 4 + i] = columns[i * kRows + row];
  }
}

template <unsigned kBytes, bool kSparse>
class Multiplier {
 public:
  Multiplier(const Warp& warp, const Op& op)  // NOLINT(*-member-init): the buffers are filled before use
      : warp_(warp),
        sources_(op.info->sources),
        plan_(*reinterpret_cast<const Plan*>(op.mode)),
        product_(plan_.upright),
        floats_(product_.d.type != Type::S32) {}

  const Cell* run() {
    widen_b();
    for_each_tile([&](unsigned row, unsigned column, Tile<uint32_t>& sums) {
      blocks::Scales scales;
      if (plan_.recipe.scales != 0) read_scales(row, column, scales);
      blocks::add_terms<kBytes>(sums, a_, partners(column), plan_.recipe, scales);
      store_d(row, column, sums);
    });
    return results_.data();
  }

  // After `run`: whether each NaN and infinity comes of one among its own element's parts.
  bool only_hands_on() {
    if (product_.d.type != Type::F32 || product_.a_scales) return false;
    constexpr auto kInfinity = static_cast<int32_t>(numerics::kF32.infinity());
    bool born = false;
    for_each_tile([&](unsigned row, unsigned column, Tile<uint32_t>& sums) {
      const Tile<int32_t> given =
          blocks::largest_parts<kBytes>(sums, a_, partners(column), 0, plan_.terms.size());
      for (unsigned i = 0; i < 2; ++i) read_columns(product_.d, row, column + i, &sums[i * kPairWords]);
      for (unsigned i = 0; i < kElements; ++i) {
        const auto made = static_cast<int32_t>(sums[i] & INT32_MAX);
        born |= (made >= kInfinity) & (given[i] < std::min(made, kInfinity + 1));
      }
    });
    return !born;
  }

 private:
  // Gives each tile of C, with the strip of A beside it ready.
  template <class Visit>
  [[gnu::always_inline]] void for_each_tile(Visit visit) {
    for (unsigned row = 0; row < product_.a.rows.size(); row += kRows) {
      widen_a(row);
      if constexpr (kSparse) read_metadata();
      for (unsigned column = 0; column < plan_.b_columns.size(); column += kColumns) {
        Tile<uint32_t> sums;
        load_c(row, column, sums);
        visit(row, column, sums);
      }
    }
  }

  blocks::Partners<kSparse> partners(unsigned column) const {
    return {b_.values.data(), b_.exponents.data(), &plan_.b_columns[column],
            kSparse ? chosen_.data() : plan_.b_terms.data()};
  }

  const uint32_t* source(unsigned operand) const { return warp_.at<Cell>(sources_[operand].slot).data(); }

  // A shape with eight rows has them twice.
  void read_columns(const Fragment& fragment, unsigned row, unsigned column, uint32_t* columns) const {
    const auto cell = [&](unsigned at) {
      const unsigned operand = fragment.at(at, column).operand;
      return &fragment == &product_.d ? results_[operand].data() : source(operand);
    };
    to_columns(cell(row), columns);
    to_columns(cell(fragment.rows.size() > 8 ? row + 8 : row), columns + 8);
  }

  void widen_b() {
    const Fragment& b = product_.b;
    alignas(64) std::array<uint32_t, kLargestB / 4> words;
    const unsigned count = plan_.b_operands * kWarpSize;
    for (unsigned i = 0; i < plan_.b_operands; ++i)
      std::copy_n(source(b.first_operand() + i), kWarpSize, &words[i * kWarpSize]);
    const unsigned step = step_of(b);
    for (unsigned i = 0; i < 32 / step; ++i)
      widen(b.type, words.data(), count, i * step + b.at(0, 0).bit, &b_.values[i * count]);
    if (floats_) find_exponents(b_, 32 / step * count, plan_.recipe.mode.b_min_exponent);
  }

  void widen_a(unsigned row) {
    const Fragment& a = product_.a;
    alignas(64) std::array<uint32_t, 4 * kPairWords> words;
    unsigned count = 0;
    for (const unsigned column : plan_.register_columns) {
      read_columns(a, row, column, &words[count]);
      count += kPairWords;
    }
    const unsigned step = step_of(a);
    const unsigned share = plan_.halves == 1 ? count : count / 2;
    uint32_t* wide = a_.values.data();
    for (unsigned first = 0; first < count; first += share) {
      for (unsigned bit = a.at(0, 0).bit; bit < 32; bit += step, wide += share)
        widen(a.type, &words[first], share, bit, wide);
    }
    if (floats_) find_exponents(a_, 32 / step * count, plan_.recipe.mode.a_min_exponent);
    for (unsigned i = 0; product_.negated && i < 32 / step * count; ++i) a_.values[i] ^= 0x8000'0000;
  }

  void read_metadata() {
    const Fragment& metadata = *product_.metadata;
    const uint32_t* words = source(metadata.first_operand());
    for (unsigned i = 0; i < plan_.terms.size() * kRows; ++i) {
      const unsigned term = plan_.terms[i / kRows];
      const Place place = metadata.at(i % kRows, term);
      chosen_[i] = plan_.b_rows[product_.row_of_b(i % kRows, term, words[place.lane] >> place.bit & 3)];
    }
  }

  void load_c(unsigned row, unsigned column, Tile<uint32_t>& sums) const {
    if (product_.use_c && !warp_.at<LaneMask>(sources_[*product_.use_c].slot).has(warp_.active().first())) {
      sums.fill(0);
    } else if (product_.c.type == Type::F16) {
      alignas(64) std::array<uint32_t, kPairWords> pairs;
      read_columns(product_.c, row, column, pairs.data());
      for (unsigned i = 0; i < kPairWords; ++i) {
        sums[i] = bits(widen_half<kF16>(pairs[i]));
        sums[kPairWords + i] = bits(widen_half<kF16>(pairs[i] >> 16));
      }
    } else {
      for (unsigned i = 0; i < 2; ++i) read_columns(product_.c, row, column + i, &sums[i * kPairWords]);
    }
  }

  void read_scales(unsigned row, unsigned column, blocks::Scales& scales) const {
    const auto at = [&](const Place& place) { return source(place.operand)[place.lane] >> place.bit; };
    for (unsigned part = 0; part < plan_.recipe.scales; ++part) {
      for (unsigned i = 0; i < kRows; ++i) scales.a[part][i] = at(product_.a_scales->at(row + i, part));
      for (unsigned i = 0; i < kColumns; ++i)
        scales.b[part][i] = at(product_.b_scales->at(part, matrix_column(column + i)));
    }
  }

  void store_d(unsigned row, unsigned column, Tile<uint32_t>& sums) {
    const Fragment& d = product_.d;
    const bool halves = d.type == Type::F16;
    if (halves) {
      const auto narrow = numerics::host::f32_to_half<kF16>;
      for (unsigned i = 0; i < kPairWords; ++i)
        sums[i] = narrow(sums[i]) | narrow(sums[kPairWords + i]) << 16;
    }
    for (unsigned i = 0; i < (halves ? 1 : 2); ++i) {
      for (unsigned lower = 0; lower < std::min<size_t>(d.rows.size(), kRows); lower += 8)
        from_columns(&sums[i * kPairWords + lower], results_[d.at(row + lower, column + i).operand].data());
    }
  }

  const Warp& warp_;
  const std::vector<Value>& sources_;
  const Plan& plan_;
  const Product& product_;
  bool floats_;
  blocks::Strip a_;
  blocks::Factors<kLargestB> b_;
  std::array<uint16_t, kRows * blocks::kMostTerms> chosen_;  // the row of B for each element of a sparse A
  std::array<Cell, kMostProductResults> results_;
};

template <unsigned kBytes, bool kSparse>
const Op* multiply_tiles(Warp& warp, const Op* op) {
  Multiplier<kBytes, kSparse> multiplier(warp, *op);
  return commit_all(warp, op, multiplier.run(), [&] { return multiplier.only_hands_on(); });
}

template <bool kSparse>
Semantics builds(const Plan* plan) {
  return {{baseline_build<multiply_tiles<16, kSparse>>, avx2_build<multiply_tiles<32, kSparse>>,
           avx512_build<multiply_tiles<64, kSparse>>},
          reinterpret_cast<uint64_t>(plan)};
}

}  // namespace

Semantics multiply(const matrix::Operation& product, OpInfo& info) {
  const Summation summation = product.product()->summation;
  if (summation == Summation::Chain || summation == Summation::Quads) {
    info.matrix = std::make_shared<const matrix::Operation>(product);
    return multiply_in_chains(*product.product());
  }
  const auto plan = std::make_shared<const Plan>(product);
  info.matrix = plan;
  return plan->upright.metadata ? builds<true>(plan.get()) : builds<false>(plan.get());
}

}  // namespace ptxemu::isa
