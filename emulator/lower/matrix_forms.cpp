// Each matrix instruction's layouts. Those of mma and wgmma are in the PTX ISA, "Matrix Fragments". It keeps
// those of wmma to itself, so they were measured on an H100.
#include <algorithm>

#include "emulator/lower/matrix_forms.h"
#include "frontend/forms/counts.h"

namespace ptxemu::matrix {
namespace {

using ptx::Instruction;
using ptx::MatrixShape;
using ptx::Type;

template <class Function>
std::vector<Place> places(unsigned count, Function place_of) {
  std::vector<Place> all(count);
  for (unsigned i = 0; i < count; ++i) all[i] = place_of(i);
  return all;
}

// The place of one of the elements that a lane holds, counted through its registers.
Place nth_element(Type type, unsigned index, unsigned lane = 0) {
  const unsigned bits = ptx::bits_of(type);
  const unsigned register_bits = std::max(bits, 32U);
  return {index * bits / register_bits, lane, index * bits % register_bits};
}

Fragment after(unsigned operands, Fragment fragment) {
  for (Place& place : fragment.rows) place.operand += operands;
  return fragment;
}

// The usual layout. A tile has 8 rows, each shared by four lanes that hold a `run` of elements. The tiles of
// a band of 8 or 16 rows come column by column.
Fragment tiled(Type type, unsigned rows, unsigned columns, unsigned run, unsigned band) {
  band = std::min(band, rows);
  const unsigned tall = band / 8;
  const unsigned tiles_in_band = columns / (4 * run) * tall;
  return {type,
          places(rows,
                 [&](unsigned i) {
                   return nth_element(type, (i / band * tiles_in_band + i % band / 8) * run, i % 8 * 4);
                 }),
          places(columns, [&](unsigned i) {
            return nth_element(type, i / (4 * run) * tall * run + i % run, i / run % 4);
          })};
}

unsigned in_a_register(Type type) { return std::max(32 / ptx::bits_of(type), 1U); }

// A product with 8 rows and 32 columns is done as its transpose.
bool is_wide(const MatrixShape& shape) { return shape.m == 8 && shape.n == 32; }

Fragment fragment_a(Type type, const MatrixShape& shape) {
  return tiled(type, shape.m, shape.k, in_a_register(type), 16);
}

Fragment fragment_b(Type type, const MatrixShape& shape) {
  return tiled(type, shape.n, shape.k, in_a_register(type), is_wide(shape) ? 16 : 8).transposed();
}

Fragment fragment_c(Type type, const MatrixShape& shape) {
  return is_wide(shape) ? tiled(type, shape.n, shape.m, 2, 16).transposed()
                        : tiled(type, shape.m, shape.n, 2, 16);
}

// `lines` that lie in memory, each of `length` elements, taken 16 bytes to a lane. If `across`, neighbouring
// lanes take from neighbouring lines.
Fragment in_runs(Type type, unsigned lines, unsigned length, bool across) {
  const unsigned run = 128 / ptx::bits_of(type);
  const auto nth_run = [](unsigned index) { return Place{index / 32 * 4, index % 32}; };
  return {type, places(lines, [&](unsigned i) { return nth_run(across ? i : i * (length / run)); }),
          places(length, [&](unsigned i) {
            return nth_run(i / run * (across ? lines : 1)) + nth_element(type, i % run);
          })};
}

// Nothing if the selector names lanes that the shape has no use for.
std::optional<Fragment> metadata_of(const Fragment& a, uint64_t selector) {
  const unsigned unit = std::clamp(a.bits(), 8U, 16U);
  const unsigned lanes = a.columns.size() * a.bits() / unit / 8;  // of each four
  if (selector >= 4 / lanes) return std::nullopt;
  const bool rows_share_a_lane = unit == 16;
  return Fragment{
      Type::U2,
      places(16,
             [&](unsigned i) {
               const Place upper{0, i % 8 * 4 + static_cast<unsigned>(selector) * lanes};
               return upper + (rows_share_a_lane ? Place{0, 0, i / 8 * 16} : Place{0, i / 8});
             }),
      places(a.columns.size(), [&](unsigned i) {
        const unsigned bit = i * a.bits() / unit * 2;
        return rows_share_a_lane ? Place{0, bit / 16, bit % 16} : Place{0, bit / 32 * 2, bit % 32};
      })};
}

// mma.m8n8k4 of f16. Its four products are stacked: A and C have 32 rows, and B has 16.
void lay_out_quads(Product& product, bool a_by_rows, bool b_by_columns) {
  const auto by_lane = [](unsigned i) { return Place{0, i % 4 + i % 8 / 4 * 16}; };
  const auto by_half = [](unsigned i) { return nth_element(Type::F16, i % 4, i % 8 / 4 * 16); };
  const auto quad = [](unsigned i) { return Place{0, i * 4}; };
  const auto inner = [](unsigned i, bool in_lane) {
    return in_lane ? nth_element(Type::F16, i) : Place{0, i};
  };
  product.a.rows =
      places(32, [&](unsigned i) { return quad(i / 8) + (a_by_rows ? by_lane(i) : by_half(i)); });
  product.a.columns = places(4, [&](unsigned i) { return inner(i, a_by_rows); });
  product.b.rows = places(16, [&](unsigned i) { return quad(i / 4) + inner(i % 4, b_by_columns); });
  product.b.columns = places(8, [&](unsigned i) { return b_by_columns ? by_lane(i) : by_half(i); });
  for (Fragment* sum : {&product.c, &product.d}) {
    const bool halves = sum->type == Type::F16;
    sum->rows = places(32, [&](unsigned i) {
      return quad(i / 8) + (halves ? by_lane(i) : nth_element(Type::F32, i & 2, (i & 1) + (i & 4) * 4));
    });
    sum->columns = places(8, [&](unsigned i) {
      return halves ? nth_element(Type::F16, i) : nth_element(Type::F32, i & 5, i & 2);
    });
  }
  product.summation = Summation::Quads;
}

bool is_sparse(const Instruction& instruction) {
  return instruction.has("sp") || instruction.has("sp::ordered_metadata");
}

bool needs_later_gpu(const Instruction& instruction) {
  const bool new_kind = std::ranges::any_of(instruction.flags,
                                            [](std::string_view flag) { return flag.starts_with("kind::"); });
  return new_kind || (instruction.opcode == "mma" && is_sparse(instruction) &&
                      instruction.types[0] == Type::F16 && ptx::bits_of(instruction.types[1]) == 8);
}

void choose_summation(const Instruction& instruction, Product& product) {
  const Type type = product.a.type;
  if (type == Type::F64) {
    product.summation = Summation::Chain;
    product.rounding = instruction.rounding;
  } else if (type == Type::B1) {
    product.summation = instruction.has("and") ? Summation::CountAnd : Summation::CountXor;
  } else if (product.d.type == Type::S32) {
    product.summation = instruction.has("satfinite") ? Summation::Saturating : Summation::Wrapping;
  } else if (product.a.bits() == 8) {
    product.summation = product.warpgroup ? Summation::NarrowBlocks : Summation::BlocksThenC;
    product.second_block = product.warpgroup ? 0 : 2;
  } else if (type == Type::Tf32 && instruction.opcode == "wmma") {
    product.second_block = 4;
  }
}

Product usual_product(const Instruction& instruction, const MatrixShape& shape) {
  const std::vector<Type>& types = instruction.types;
  const bool names_factors = types.size() > 2;  // wmma leaves f16 unsaid
  const bool warpgroup = instruction.opcode == "wgmma";
  const unsigned terms = is_sparse(instruction) ? shape.k / 2 : shape.k;
  Product product{.a = fragment_a(names_factors ? types[1] : Type::F16, {shape.m, shape.n, terms}),
                  .b = fragment_b(names_factors ? types[2] : Type::F16, shape),
                  .c = fragment_c(warpgroup ? types.front() : types.back(), shape),
                  .d = fragment_c(types.front(), shape),
                  .warpgroup = warpgroup};
  choose_summation(instruction, product);
  return product;
}

std::optional<Operation> warp_product(const Instruction& instruction, const MatrixShape& shape) {
  // The manual has withdrawn .satfinite from the floating-point forms.
  if (instruction.has("satfinite") && instruction.type() != Type::S32) return std::nullopt;
  const std::vector<ptx::Operand>& operands = instruction.operands;
  Product product = usual_product(instruction, shape);
  if (shape.k == 4 && product.a.type == Type::F16) {
    std::vector<std::string_view> layouts = instruction.flags;
    std::erase_if(layouts, [](std::string_view flag) { return flag != "row" && flag != "col"; });
    lay_out_quads(product, layouts.front() == "row", layouts.back() == "col");
  }
  // wmma has spare copies of some fragments, so count what is written.
  const auto count = [&](size_t index) { return std::max<size_t>(operands[index].elements.size(), 1); };
  product.b = after(count(1), product.b);
  product.c = after(count(1) + count(2), product.c);
  if (is_sparse(instruction)) {
    const std::optional<Fragment> metadata = metadata_of(product.a, operands[5].value);
    if (!metadata) return std::nullopt;
    product.metadata = after(count(1) + count(2) + count(3), *metadata);
  }
  return Operation{product};
}

std::optional<Operation> warpgroup_product(const Instruction& instruction, MatrixShape shape) {
  const WarpgroupOperands operands(instruction);
  const std::vector<Type>& types = instruction.types;
  if (!operands.valid || shape.k * ptx::bits_of(types[1]) != (is_sparse(instruction) ? 512 : 256))
    return std::nullopt;
  if (types[1] != types[2] && ptx::bits_of(types[1]) != 8) return std::nullopt;
  shape.m = 16;
  Product product = usual_product(instruction, shape);
  product.negated = operands.negated;
  product.b = after(product.a.operands(), operands.transposes_b
                                              ? in_runs(types[2], shape.k, shape.n, true)
                                              : in_runs(types[2], shape.n, shape.k, false).transposed());
  unsigned sources = product.a.operands() + product.b.operands();
  product.c = after(sources, product.c);
  sources += product.c.operands();
  if (operands.metadata != nullptr) {
    const std::optional<Fragment> metadata = metadata_of(product.a, operands.selector);
    if (!metadata) return std::nullopt;
    product.metadata = after(sources++, *metadata);
  }
  product.use_c = sources;
  return Operation{product};
}

// Some 8x8 matrices of 16-bit elements, one under the other, and one to a register.
Fragment squares(unsigned count, bool transposed) {
  const Fragment square = tiled(Type::B16, 8, 8, 2, 8);
  const Fragment first = transposed ? square.transposed() : square;
  return {Type::B16, places(8 * count, [&](unsigned i) { return first.rows[i % 8] + Place{i / 8}; }),
          first.columns};
}

std::optional<Operation> rearrangement(const Instruction& instruction) {
  if (!instruction.has("m8n8") || instruction.type() != Type::B16) return std::nullopt;
  if (instruction.opcode == "movmatrix") return Operation{Rearrangement{squares(1, false), squares(1, true)}};
  const unsigned count = instruction.has("x4") ? 4 : instruction.has("x2") ? 2 : 1;
  Rearrangement move = rows_to_squares(count, instruction.has("trans"));
  if (instruction.opcode == "stmatrix") std::swap(move.from, move.to);
  return Operation{move};
}

}  // namespace

WarpgroupOperands::WarpgroupOperands(const Instruction& instruction) {
  const std::vector<ptx::Operand>& operands = instruction.operands;
  size_t next = 3;
  const auto choice = [&](int32_t usual, int32_t other) {
    const int32_t value = next < operands.size() ? static_cast<int32_t>(operands[next++].value) : usual;
    valid &= value == usual || value == other;
    return value == other;
  };
  a_in_registers = operands[1].kind == ptx::Operand::Kind::Vector;
  if (is_sparse(instruction)) {
    metadata = &operands[next++];
    selector = operands[next++].value;
  }
  use_c = &operands[next++];
  const bool negates_a = choice(1, -1);
  negated = negates_a != choice(1, -1);
  transposes_a = !a_in_registers && choice(0, 1);
  transposes_b = choice(0, 1);
}

std::optional<Operation> operation_of(const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  if (instruction.form == nullptr) return std::nullopt;
  if (opcode == "ldmatrix" || opcode == "stmatrix" || opcode == "movmatrix")
    return rearrangement(instruction);
  const std::optional<MatrixShape> shape = ptx::matrix_shape(instruction);
  if (!shape || needs_later_gpu(instruction)) return std::nullopt;
  return opcode == "wgmma" ? warpgroup_product(instruction, *shape) : warp_product(instruction, *shape);
}

Rearrangement rows_to_squares(unsigned count, bool transposed) {
  return {in_runs(Type::B16, 8 * count, 8, false), squares(count, transposed)};
}

std::optional<Fragment> fragment_of(const Instruction& instruction) {
  const MatrixShape shape = *ptx::matrix_shape(instruction);
  const Type type = instruction.type();
  if (!instruction.has("a") && !instruction.has("b")) return fragment_c(type, shape);
  // The grammar lets any type have any shape, but each has one depth, and bits are only packed along it.
  const unsigned bits = ptx::bits_of(type);
  if (shape.k != (bits == 64 ? 4 : bits == 32 ? 8 : std::max(128 / bits, 16U))) return std::nullopt;
  if (bits < 8 && !instruction.has(instruction.has("a") ? "row" : "col")) return std::nullopt;
  return instruction.has("a") ? fragment_a(type, shape) : fragment_b(type, shape);
}

}  // namespace ptxemu::matrix
