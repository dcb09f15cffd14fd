// The products that are made of ordinary fma: those of f64, and mma.m8n8k4 of f16.
#include <cmath>

#include "emulator/isa/matrix/matrix.h"
#include "emulator/isa/matrix/results.h"
#include "numerics/arithmetic.h"
#include "numerics/host_half.h"

namespace ptxemu::isa {
namespace {

using matrix::Fragment;
using matrix::Place;
using matrix::Product;
using numerics::kF16;
using numerics::kF64;
using numerics::host::bits;
using numerics::host::value;

uint64_t read(const Warp& warp, const Op& op, const Place& place) {
  return warp.read(op.info->sources[place.operand], place.lane) >> place.bit;
}

numerics::Rounding rounding_of(const Product& product) {
  switch (product.rounding) {
    case ptx::Rounding::Rz: return numerics::Rounding::TowardZero;
    case ptx::Rounding::Rm: return numerics::Rounding::Down;
    case ptx::Rounding::Rp: return numerics::Rounding::Up;
    default: return numerics::Rounding::NearestEven;
  }
}

uint64_t exact_chain(const Warp& warp, const Op& op, unsigned row, unsigned column) {
  const Product& product = *op.info->matrix->product();
  uint64_t sum = read(warp, op, product.c.at(row, column));
  for (unsigned term = 0; term < product.a.columns.size(); ++term) {
    sum = numerics::fma(kF64, read(warp, op, product.a.at(row, term)),
                        read(warp, op, product.b.at(term, column)), sum, {rounding_of(product)});
  }
  return sum;
}

// Result 2i + j has row 8i + lane / 4 and column lane % 4 * 2 + j. Each register of A and B has four terms.
const Op* multiply_doubles(Warp& warp, const Op* op) {
  const Product& product = *op->info->matrix->product();
  const auto source = [&](const Place& place) -> const Lanes<uint64_t>& {
    return warp.at<Lanes<uint64_t>>(op->info->sources[place.operand].slot);
  };
  std::array<Lanes<uint64_t>, 4> results;
  for (unsigned i = 0; i < op->info->results.size(); ++i) {
    const unsigned top = i / 2 * 8;
    Lanes<uint64_t>& sums = results[i] = source(product.c.at(top, i % 2));
    for (unsigned term = 0; term < product.a.columns.size(); term += 4) {
      const Lanes<uint64_t>& a = source(product.a.at(top, term));
      const Lanes<uint64_t>& b = source(product.b.at(term, 0));
      std::array<std::array<double, 4>, 4> partners;
      for (unsigned j = 0; j < 16; ++j) partners[j / 4][j % 4] = value(b[(j % 4 * 2 + i % 2) * 4 + j / 4]);
      for (unsigned row = 0; row < 8; ++row) {
#pragma GCC unroll 1
        for (unsigned j = 0; j < 4; ++j) {
          double sum = value(sums[row * 4 + j]);
          for (unsigned k = 0; k < 4; ++k) sum = std::fma(value(a[row * 4 + k]), partners[k][j], sum);
          sums[row * 4 + j] = bits(sum);
        }
      }
    }
    uint64_t nans = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) nans |= std::isnan(value(sums[lane])) ? 1 : 0;
    if (nans == 0 && rounding_of(product) == numerics::Rounding::NearestEven) continue;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      sums[lane] = exact_chain(warp, *op, top + lane / 4, lane % 4 * 2 + i % 2);
  }
  return commit_all(warp, op, results.data());
}

const Op* multiply_quads(Warp& warp, const Op* op) {
  const Product& product = *op->info->matrix->product();
  const auto element = [&](const Fragment& fragment, unsigned row, unsigned column) {
    const auto word = static_cast<uint32_t>(read(warp, *op, fragment.at(row, column)));
    return fragment.type == ptx::Type::F16 ? numerics::host::widen_half<kF16>(word) : value(word);
  };
  std::array<Cell, 8> results{};
  for (unsigned row = 0; row < product.d.rows.size(); ++row) {
    for (unsigned column = 0; column < product.d.columns.size(); ++column) {
      // A float holds these exactly, so it does not matter that the device fuses them.
      std::array<float, 4> terms;
      for (unsigned k = 0; k < 4; ++k)
        terms[k] = element(product.a, row, k) * element(product.b, product.row_of_b(row, k, 0), column);
      const float c = element(product.c, row, column);
      const Place to = product.d.at(row, column);
      results[to.operand][to.lane] |=
          product.d.type == ptx::Type::F16
              ? numerics::host::narrow_to_half<kF16>(c + (terms[0] + terms[1]) + (terms[2] + terms[3]))
                    << to.bit
              : numerics::host::result(0.0F + terms[0] + terms[1] + terms[2] + terms[3] + c);
    }
  }
  return commit_all(warp, op, results.data());
}

}  // namespace

Semantics multiply_in_chains(const Product& product) {
  return product.summation == matrix::Summation::Quads ? plain(multiply_quads)
                                                       : vectorised<multiply_doubles>();
}

}  // namespace ptxemu::isa
