// What a matrix instruction does to registers, as plain data: which lane holds which element, and how the
// products are summed. Handlers, poison and backward slices all read this one description.
//
// Memory is no part of it. Lowering surrounds an operation with ordinary loads and stores.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <variant>
#include <vector>

#include "emulator/model/gpu.h"
#include "frontend/instruction.h"

namespace ptxemu::matrix {

// Where an element starts among an op's sources, or among its results.
struct Place {
  uint32_t operand = 0;
  uint32_t lane = 0;
  uint32_t bit = 0;

  Place operator+(const Place& other) const {
    return {operand + other.operand, lane + other.lane, bit + other.bit};
  }
  bool operator==(const Place&) const = default;
};

// A matrix that is spread over a warp. In every layout, a place is the sum of its row's and its column's.
struct Fragment {
  ptx::Type type = ptx::Type::None;
  std::vector<Place> rows;
  std::vector<Place> columns;

  Place at(unsigned row, unsigned column) const { return rows[row] + columns[column]; }
  unsigned bits() const;  // of an element
  unsigned first_operand() const { return at(0, 0).operand; }
  unsigned operands() const;
  bool is_padded() const;  // its elements are narrower than the bytes that they each have
  Fragment transposed() const { return {type, columns, rows}; }
};

// How the terms of one element are summed. docs/numerics.md has the measurements behind each.
enum class Summation : uint8_t {
  Blocks,        // the tensor core's own, with C in the first block
  BlocksThenC,   // fp8 in mma, which ptxas widens to f16: C joins by an ordinary addition
  NarrowBlocks,  // fp8 in the tensor core itself, which may keep fewer bits
  Groups,        // block-scaled fp4: each 16 products are summed exactly, and then scaled
  Chain,         // f64: fma after fma, starting from C
  Quads,         // mma.m8n8k4 of f16: four products of eight lanes each, which ptxas writes out in f32
  Wrapping,      // integers
  Saturating,
  CountAnd,  // single bits
  CountXor,
};

// D = A * B + C. An element of D has a term for each column of A.
struct Product {
  Fragment a;  // only what is stored of it, if it is sparse
  Fragment b;
  Fragment c;
  Fragment d;
  std::optional<Fragment> metadata;  // of a sparse A: two bits for each element
  std::optional<uint32_t> use_c;     // the source that says whether C takes part
  Summation summation = Summation::Blocks;
  uint32_t second_block = 0;  // the terms whose number has this bit are summed after the others
  ptx::Rounding rounding = ptx::Rounding::None;
  bool negated = false;    // A * B is subtracted
  bool warpgroup = false;  // each of four warps has 16 rows of the whole
  TensorCores tensor_cores;
  // Block scaling: each row of A and each column of B is cut into as many parts as it has scales.
  std::optional<Fragment> a_scales;
  std::optional<Fragment> b_scales;

  // The row of B that an element of A is multiplied with. `index` is its metadata.
  unsigned row_of_b(unsigned row, unsigned term, unsigned index) const;
};

// The same for a sparse A whose elements take up as much as a `type` does.
unsigned sparse_row_of_b(ptx::Type type, unsigned term, unsigned index);

// The same matrix in another layout: ldmatrix, stmatrix and movmatrix.
struct Rearrangement {
  Fragment from;
  Fragment to;
};

struct Operation {
  std::variant<Product, Rearrangement> what;

  const Product* product() const { return std::get_if<Product>(&what); }
  const Rearrangement* rearrangement() const { return std::get_if<Rearrangement>(&what); }
  const Fragment& result() const { return product() != nullptr ? product()->d : rearrangement()->to; }
};

// ---- Following one element ----

struct Element {
  char matrix =
      'D';  // 'A', 'B', 'C' or 'D'; 'S' for sparsity metadata; 'a' or 'b' for a scale; 'M' in a rearrangement
  unsigned row = 0;  // within this warp's part
  unsigned column = 0;
  ptx::Type type = ptx::Type::None;
  Place place;
};

using ReadSource = std::function<uint64_t(unsigned source, unsigned lane)>;

// The element that holds a byte of a result. Nothing for the lanes that stmatrix leaves unused.
std::optional<Element> element_at(const Operation& operation, unsigned result, unsigned lane, unsigned byte);

// The elements that it was made from: C if it takes part, then each term's two factors, then each pair of
// scales. `read` is asked only for metadata and `use_c`.
std::vector<Element> origins(const Operation& operation, const Element& result, const ReadSource& read);

}  // namespace ptxemu::matrix
