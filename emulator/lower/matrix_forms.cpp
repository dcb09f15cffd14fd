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

bool pads_elements(const Instruction& instruction) {
  return instruction.has("kind::f8f6f4") || instruction.has("kind::mxf8f6f4");
}

bool has_kind(const Instruction& instruction) {
  return pads_elements(instruction) || instruction.has("block_scale");
}

bool can_multiply(const GpuModel& gpu, const Instruction& instruction) {
  if (instruction.opcode == "wgmma") return gpu.architecture == kH100.architecture;
  const bool is_fp8 = instruction.types.size() > 2 && ptx::is_float(instruction.types[1]) &&
                      ptx::bits_of(instruction.types[1]) == 8;
  if (has_kind(instruction) || (is_fp8 && is_sparse(instruction) && instruction.types[0] == Type::F16))
    return gpu.architecture >= 120;
  return !is_fp8 || gpu.tensor_cores.fp8_kept_bits != 0;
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
  } else if (product.a.bits() == 4) {
    product.summation = Summation::Groups;
  } else if (product.a.bits() == 8 && !product.warpgroup && product.tensor_cores.widens_fp8) {
    product.summation = Summation::BlocksThenC;
    product.second_block = 2;
  } else {
    if (product.a.bits() == 8) product.summation = Summation::NarrowBlocks;
    const unsigned terms = product.a.columns.size();
    if (terms * product.a.bits() / 8 > product.tensor_cores.block_bytes ||
        (type == Type::Tf32 && instruction.opcode == "wmma"))
      product.second_block = terms / 2;
  }
}

// Elements that are padded to bytes have the layout of fp8, until `narrow_factors`.
Product usual_product(const Instruction& instruction, const MatrixShape& shape, const GpuModel& gpu) {
  std::vector<Type> types = instruction.types;
  if (instruction.has("block_scale")) types.pop_back();
  if (pads_elements(instruction)) types[1] = types[2] = Type::E4m3;
  const bool names_factors = types.size() > 2;  // wmma leaves f16 unsaid
  const bool warpgroup = instruction.opcode == "wgmma";
  const unsigned terms = is_sparse(instruction) ? shape.k / 2 : shape.k;
  Product product{.a = fragment_a(names_factors ? types[1] : Type::F16, {shape.m, shape.n, terms}),
                  .b = fragment_b(names_factors ? types[2] : Type::F16, shape),
                  .c = fragment_c(warpgroup ? types.front() : types.back(), shape),
                  .d = fragment_c(types.front(), shape),
                  .warpgroup = warpgroup,
                  .tensor_cores = gpu.tensor_cores};
  choose_summation(instruction, product);
  return product;
}

void narrow_factors(const Instruction& instruction, Product& product) {
  product.a.type = instruction.types[1];
  product.b.type = instruction.types[2];
  for (Place& row : product.a.rows) row.bit += product.a.type == Type::E2m1 ? 2 : 0;
  for (Place& column : product.b.columns) column.bit += product.b.type == Type::E2m1 ? 2 : 0;
}

// PTX ISA, "Block Scaling for mma.sync". False if a selector is not a constant that the form allows.
bool add_scales(const ConstantIn& constant_in, const Instruction& instruction, unsigned source,
                Product& product) {
  const Type type = instruction.types.back();
  const unsigned count = scales_in_a_row(instruction);
  const bool is_fp4 = !pads_elements(instruction);
  if (count == 0 || (type == Type::Ue4m3 && count != 4) ||
      (is_fp4 && (product.a.type != Type::E2m1 || product.b.type != Type::E2m1)))
    return false;
  const auto selector = [&](size_t from_end, size_t element) {
    const ptx::Operand& pair = instruction.operands[instruction.operands.size() - from_end];
    return static_cast<unsigned>(std::min<uint64_t>(constant_in(pair.elements[element]).value_or(4), 4));
  };
  const auto bytes = [&](unsigned first) {
    return places(count, [&](unsigned i) { return Place{0, 0, (first + i) * 8}; });
  };
  const auto [a_byte, a_lanes, b_byte, b_lane] =
      std::array{selector(3, 0), selector(3, 1), selector(1, 0), selector(1, 1)};
  if (a_byte % count != 0 || b_byte % count != 0 || std::max({a_byte, 2 * a_lanes, b_byte, b_lane}) > 3)
    return false;
  product.a_scales = {type,
                      places(16,
                             [&, lane = 2 * a_lanes](unsigned i) {
                               return Place{source, i % 8 * 4 + lane + i / 8};
                             }),
                      bytes(a_byte)};
  product.b_scales = {type, bytes(b_byte), places(8, [&, lane = b_lane](unsigned i) {
                        return Place{source + 1, i * 4 + lane};
                      })};
  return true;
}

std::optional<Operation> warp_product(const ConstantIn& constant_in, const Instruction& instruction,
                                      const MatrixShape& shape, const GpuModel& gpu) {
  // The manual has withdrawn .satfinite from the floating-point forms.
  if (instruction.has("satfinite") && instruction.type() != Type::S32) return std::nullopt;
  const std::vector<ptx::Operand>& operands = instruction.operands;
  Product product = usual_product(instruction, shape, gpu);
  if (has_kind(instruction) && product.a.columns.size() * product.a.bits() != 256) return std::nullopt;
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
  if (pads_elements(instruction)) narrow_factors(instruction, product);
  const unsigned sources = count(1) + count(2) + count(3) + (product.metadata ? 1 : 0);
  if (instruction.has("block_scale") && !add_scales(constant_in, instruction, sources, product))
    return std::nullopt;
  return Operation{product};
}

std::optional<Operation> warpgroup_product(const Instruction& instruction, MatrixShape shape,
                                           const GpuModel& gpu) {
  const WarpgroupOperands operands(instruction);
  const std::vector<Type>& types = instruction.types;
  if (!operands.valid || shape.k * ptx::bits_of(types[1]) != (is_sparse(instruction) ? 512 : 256))
    return std::nullopt;
  if (types[1] != types[2] && ptx::bits_of(types[1]) != 8) return std::nullopt;
  shape.m = 16;
  Product product = usual_product(instruction, shape, gpu);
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

// Rows of 16 elements that have a byte each in registers. In memory, narrower ones are packed, and then
// padded.
std::optional<Operation> byte_rearrangement(const Instruction& instruction, unsigned count) {
  const bool stores = instruction.opcode == "stmatrix";
  const bool transposes = instruction.has("trans");
  const bool is_square = instruction.has("m16n16");
  if (transposes == instruction.has("m8n16") || (is_square && count == 4)) return std::nullopt;
  const Type type = instruction.has("b4x16_p64")   ? Type::U4
                    : instruction.has("b6x16_p32") ? Type::E2m3
                                                   : Type::B8;
  const unsigned rows = count * (is_square ? 16 : 8);
  const Fragment in_memory{type,
                           places(rows,
                                  [](unsigned i) {
                                    return Place{0, i};
                                  }),
                           places(16, [&](unsigned i) { return nth_element(type, i); })};
  Fragment held = tiled(Type::B8, rows, 16, 4, 8);
  if (stores) {
    held.rows = places(rows, [](unsigned i) { return Place{i / 8, i % 8 / 2, i % 2 * 8}; });
    held.columns = places(16, [](unsigned i) { return Place{0, i % 8 * 4, i / 8 * 16}; });
  } else if (transposes) {
    held.rows = places(rows, [](unsigned i) { return Place{i / 16 * 2, i % 16 / 4, i % 4 * 8}; });
    held.columns = places(16, [](unsigned i) { return Place{i / 8, i % 8 * 4}; });
  }
  held.type = type;
  return Operation{stores ? Rearrangement{held, in_memory} : Rearrangement{in_memory, held}};
}

std::optional<Operation> rearrangement(const Instruction& instruction) {
  if (instruction.opcode == "movmatrix") return Operation{Rearrangement{squares(1, false), squares(1, true)}};
  const unsigned count = instruction.has("x4") ? 4 : instruction.has("x2") ? 2 : 1;
  if (!instruction.has("m8n8")) return byte_rearrangement(instruction, count);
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

unsigned scales_in_a_row(const Instruction& instruction) {
  const bool fours = instruction.has("scale_vec::4X") || instruction.has("block16");
  const bool twos = instruction.has("scale_vec::2X");
  const bool ones = instruction.has("scale_vec::1X");
  if (instruction.has("kind::mxf8f6f4")) return fours || twos ? 0 : 1;
  if (instruction.has("kind::mxf4")) return fours || ones ? 0 : 2;
  return fours ? 4 : twos || instruction.has("block32") ? 2 : 0;
}

std::optional<Operation> operation_of(const ConstantIn& constant_in, const Instruction& instruction,
                                      const GpuModel& gpu) {
  const std::string_view opcode = instruction.opcode;
  if (instruction.form == nullptr) return std::nullopt;
  if (opcode == "ldmatrix" || opcode == "stmatrix" || opcode == "movmatrix")
    return rearrangement(instruction);
  const std::optional<MatrixShape> shape = ptx::matrix_shape(instruction);
  if (!shape || !can_multiply(gpu, instruction)) return std::nullopt;
  return opcode == "wgmma" ? warpgroup_product(instruction, *shape, gpu)
                           : warp_product(constant_in, instruction, *shape, gpu);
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
