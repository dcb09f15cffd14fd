// PTX ISA, "Instruction descriptor" and "Matrix Shape".
#include "emulator/isa/tcgen05/product_shape.h"

#include <fmt/core.h>

namespace ptxemu::isa::tcgen05 {
namespace {

using ptx::Type;
using ProductKind = ProductForm::Kind;

Type factor_type(ProductKind kind, unsigned code) {
  using enum Type;
  using Codes = std::array<Type, 8>;
  switch (kind) {
    case ProductKind::F16: return Codes{F16, Bf16}[code];
    case ProductKind::Tf32: return Codes{None, None, Tf32}[code];
    case ProductKind::I8: return Codes{U8, S8}[code];
    case ProductKind::F8f6f4:
    case ProductKind::Mxf8f6f4: return Codes{E4m3, E5m2, None, E2m3, E3m2, E2m1}[code];
    default: return Codes{None, E2m1}[code];
  }
}

ProductShape decode(const ProductForm& form, uint32_t descriptor) {
  const auto field = [&](unsigned first, unsigned count) {
    return descriptor >> first & ((1U << count) - 1);
  };
  ProductShape shape{form};
  shape.a = {factor_type(form.kind, field(7, 3)), field(15, 1) != 0};
  shape.b = {factor_type(form.kind, field(10, 3)), field(16, 1) != 0};
  shape.columns = field(17, 6) * 8;
  shape.rows = field(24, 5) * 16 / form.ctas;
  shape.terms = form.kind == ProductKind::F16    ? 16
                : form.kind == ProductKind::Tf32 ? 8
                : form.kind < ProductKind::Mxf4  ? 32
                                                 : 64;
  shape.is_negated = field(13, 1) != field(14, 1);
  shape.saturates = field(3, 1) != 0;
  shape.metadata_column = form.kind <= ProductKind::Tf32 ? field(0, 2) : 0;
  if (form.scales == 0) {
    shape.d_type = std::array{Type::F16, Type::F32, Type::S32, Type::None}[field(4, 2)];
    return shape;
  }
  shape.scale_type = field(23, 1) != 0 ? Type::Ue8m0 : Type::Ue4m3;
  shape.a.scale_byte = field(29, 2);
  shape.b.scale_byte = field(4, 2);
  return shape;
}

std::string problem_with_types(const ProductShape& shape) {
  const auto [a, b, d] = std::tie(shape.a.type, shape.b.type, shape.d_type);
  if (a == Type::None || b == Type::None || (shape.kind == ProductKind::F16 && a != b))
    return "types of A and B";
  const bool may_sum_halves = a == Type::F16 || shape.kind == ProductKind::F8f6f4;
  if (d != (shape.kind == ProductKind::I8 ? Type::S32 : Type::F32) && !(d == Type::F16 && may_sum_halves))
    return "a type of D";
  if (shape.scale_type == Type::Ue4m3 && shape.scales != 4) return "a type of scales";
  if (shape.scales != 0 && (shape.a.scale_byte % shape.scales != 0 || shape.b.scale_byte % shape.scales != 0))
    return "a choice of scales";
  if (shape.kind == ProductKind::I8 && shape.is_negated) return "a negation";
  const bool transposes = shape.a.is_transposed || shape.b.is_transposed;
  if ((shape.kind >= ProductKind::Mxf4 && transposes) || (shape.a_in_tensor_memory && shape.a.is_transposed))
    return "a transposition";
  return {};
}

bool has_shape(const ProductShape& shape) {
  const auto [rows, columns] = std::tie(shape.rows, shape.columns);
  if (shape.keeps_weights)
    return std::has_single_bit(rows) && rows >= 32 && rows <= 128 && std::has_single_bit(columns) &&
           columns >= 64 && columns <= kMostColumns;
  if (shape.shifts_a && rows * shape.ctas < 128) return false;
  const unsigned step = shape.ctas * (shape.b.is_transposed ? std::max(shape.per_run(), 8U) : 8);
  const bool may_have_half = shape.scales == 0 || (shape.ctas == 2 && !shape.is_sparse);
  return (rows == 128 || (rows == 64 && may_have_half)) && columns != 0 && columns <= kMostColumns &&
         columns % step == 0;
}

// PTX ISA, "Zero-Column Mask Descriptor". Each share of the columns has its own start in one pattern.
void decode_zero_columns(ProductShape& shape, uint64_t descriptor) {
  const auto field = [&](unsigned first, unsigned count) {
    return static_cast<unsigned>(descriptor >> first & low_bits(count));
  };
  shape.skipped_columns = field(56, 6);
  if (field(39, 1) == 0) return;
  const unsigned zeros = field(40, 8) + 1;
  const unsigned period = zeros + field(48, 8) + 1;
  const unsigned share = shape.quarter(0).columns;
  for (unsigned column = 0; column < shape.columns; ++column) {
    const unsigned part = column / share;
    const unsigned start = field(8 * part, 8) + (field(32 + part, 1) != 0 ? 0 : zeros);
    shape.zero_columns[column] = (start + column % share) % period < zeros;
  }
}

}  // namespace

std::optional<ProductShape> ProductShape::of(const ProductForm& form, const Reach& reach) {
  const auto descriptor = static_cast<uint32_t>(reach.value(kDescriptor));
  ProductShape shape = decode(form, descriptor);
  std::string problem = problem_with_types(shape);
  if (problem.empty() && !has_shape(shape))
    problem = fmt::format("a shape, M = {} and N = {},", shape.rows * form.ctas, shape.columns);
  if (form.is_sparse != ((descriptor >> 2 & 1) != 0)) problem = "a sparsity";
  if (form.kind >= Kind::Mxf4 && descriptor >> 31 != 0) problem = "a K of 96";
  if (!problem.empty()) {
    reach.refuse(
        fmt::format("the instruction descriptor {:#x} has {} that this tcgen05.mma cannot have", descriptor,
                    problem),
        "see \"Instruction descriptor\" in the PTX ISA: it holds N / 8 from bit 17, and M / 16 from bit 24");
    return std::nullopt;
  }
  shape.first_lane = reach.cell_named_by(kD).lane;
  if (shape.first_lane != 0 && (shape.first_lane != 16 || shape.quarter(0).rows != 16)) {
    reach.refuse(fmt::format("D starts at lane {} of tensor memory", shape.first_lane),
                 "the upper half of its address must be 0, or 16 if M is 64");
    return std::nullopt;
  }
  decode_zero_columns(shape, reach.value(kZeroColumns));
  if (const unsigned most = shape.rows == 32 ? 16 : 32; shape.skipped_columns > most) {
    reach.refuse(fmt::format("a zero-column mask shifts B by {} columns", shape.skipped_columns),
                 fmt::format("with this M, bits 56 to 61 of its descriptor may hold at most {}", most));
    return std::nullopt;
  }
  return shape;
}

Quarter ProductShape::quarter(unsigned index) const {
  if (rows == 64 && (ctas == 1 || is_sparse) && !keeps_weights)
    return {index * 32 + first_lane, index * 16, 16, 0, columns};
  // With fewer than 128 rows, the lanes that are left take a share of the columns.
  const unsigned stacked = rows / 32;
  const unsigned share = columns * stacked / 4;
  return {index * 32, index % stacked * 32, 32, index / stacked * share, share};
}

}  // namespace ptxemu::isa::tcgen05
