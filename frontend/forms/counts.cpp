#include "frontend/forms/counts.h"

#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

constexpr unsigned kWarpLanes = 32;
constexpr unsigned kWarpgroupLanes = 128;

Elements exactly(size_t count, Type type) { return {count, count, type}; }

Type untyped(unsigned bits) {
  switch (bits) {
    case 8: return Type::B8;
    case 16: return Type::B16;
    case 32: return Type::B32;
    default: return Type::B64;
  }
}

Elements parts(Type type, size_t written) {
  const size_t count = written == 4 && bits_of(type) >= 32 ? 4 : 2;
  return exactly(count, untyped(bits_of(type) / count));
}

size_t repeats(const Instruction& instruction) {
  size_t count = 0;
  for (const std::string_view flag : instruction.flags) {
    if (flag.starts_with('x')) count = to_number(flag.substr(1)).value_or(count);
  }
  if (instruction.has("m16n16") || instruction.has("16x128b")) return count * 2;
  return instruction.has("16x256b") ? count * 4 : count;
}

size_t tensor_coordinates(const Instruction& instruction) {
  // A column, then four rows.
  if (instruction.has("tile::gather4") || instruction.has("tile::scatter4")) return 5;
  for (const std::string_view flag : instruction.flags) {
    if (flag.size() == 2 && flag[1] == 'd') return flag[0] - '0';
  }
  return 0;
}

// Coordinates may be padded to four.
Elements texel_coordinates(const Instruction& instruction, Type type) {
  if (instruction.has("1d")) return {1, 4, type};
  if (instruction.has("2d") || instruction.has("a1d")) return {2, 4, type};
  return {instruction.has("acube") || instruction.has("a2dms") ? 4U : 3U, 4, type};
}

// The register that a matrix's elements are packed into.
Type container_of(Type element) {
  if (element == Type::F16) return Type::F16x2;
  if (element == Type::Bf16) return Type::Bf16x2;
  return bits_of(element) >= 32 ? element : Type::B32;
}

// A matrix is spread evenly over the lanes, with the exceptions noted.
Elements fragment(const Instruction& instruction, Count matrix, Type element) {
  const Type container = container_of(element);
  const auto [m, n, k] = matrix_shape(instruction).value_or(MatrixShape{});
  const bool warpgroup = instruction.opcode == "wgmma";
  if (warpgroup && (n % 8 != 0 || n > 256)) return exactly(0, container);
  // wmma keeps copies, so that every shape of f16 input has the same size.
  if (instruction.opcode == "wmma" && element == Type::F16 && matrix != Count::MatrixC) {
    return exactly(8, container);
  }

  size_t elements = matrix == Count::MatrixA ? m * k : matrix == Count::MatrixB ? k * n : m * n;
  if (matrix == Count::MatrixA && (instruction.has("sp") || instruction.has("sp::ordered_metadata"))) {
    elements /= 2;
  }
  // With f16 inputs, mma.m8n8k4 is four products, of eight lanes each.
  if (instruction.opcode == "mma" && m == 8 && k == 4 && element != Type::F64) elements *= 4;
  const bool padded =
      bits_of(element) < 8 && (instruction.has("kind::f8f6f4") || instruction.has("kind::mxf8f6f4"));
  const size_t bits = elements * (padded ? 8 : bits_of(element));
  return exactly(bits / (warpgroup ? kWarpgroupLanes : kWarpLanes) / bits_of(container), container);
}

}  // namespace

std::optional<MatrixShape> matrix_shape(const Instruction& instruction) {
  for (const std::string_view flag : instruction.flags) {
    const size_t n_at = flag.find('n');
    const size_t k_at = flag.find('k');
    if (!flag.starts_with('m') || k_at == std::string_view::npos || n_at > k_at) continue;
    const auto m = to_number(flag.substr(1, n_at - 1));
    const auto n = to_number(flag.substr(n_at + 1, k_at - n_at - 1));
    const auto k = to_number(flag.substr(k_at + 1));
    if (m && n && k) return MatrixShape{*m, *n, *k};
  }
  return std::nullopt;
}

Elements expected_elements(const Instruction& instruction, const OperandRule& rule, Type type,
                           size_t written) {
  switch (rule.count) {
    case Count::Scalar: return exactly(1, type);
    case Count::Fixed: return exactly(rule.fixed_count, type);
    case Count::Vector: return exactly(instruction.vector, type);
    case Count::Parts: return parts(type, written);
    case Count::Any: return {1, 8, type};
    case Count::Repeat: return exactly(repeats(instruction), type);
    case Count::Tensor: return exactly(tensor_coordinates(instruction), type);
    case Count::Texel: return texel_coordinates(instruction, type);
    case Count::MatrixA:
    case Count::MatrixB:
    case Count::MatrixC: return fragment(instruction, rule.count, type);
  }
  return {};
}

bool is_layered(const Instruction& instruction) {
  return instruction.has("a1d") || instruction.has("a2d") || instruction.has("acube") ||
         instruction.has("a2dms");
}

}  // namespace ptxemu::ptx
