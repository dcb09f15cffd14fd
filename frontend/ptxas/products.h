// The products of a function that ptxas is allowed to absorb, and where each one's value goes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/ptxas/analysis.h"

namespace ptxemu::fuse {

// An instruction that ptxas turns into a modifier on the operands that read its result.
struct Copy {
  uint32_t operand = 1;
  bool negates = false;
  bool flushes = false;
};

std::optional<Copy> as_copy(const Analysis& code, uint32_t index);

// A mul or an approximate division that leaves its rounding open.
bool is_product(const Analysis& code, uint32_t index);

// An add or a sub that leaves its rounding open.
bool is_sum(const ptx::Instruction& instruction);

// If this operand is multiplied by 2, 4, 8 or one of their reciprocals, the logarithm of that factor.
std::optional<int> scale_exponent(const Analysis& code, Use use);

// An operand of a sum that is a product.
struct Term {
  Use use;
  bool negated = false;  // by copies on the way, or by being subtracted
};

struct Product {
  uint32_t instruction = 0;
  std::vector<uint32_t> copies;  // each after the one that it reads
  std::vector<Term> terms;       // those that could absorb it
  std::vector<Use> other_uses;   // after any copies
  bool is_negated_somewhere = false;

  // Its only use is a copy that flushes. ptxas looks through that copy afresh for each sum, so that each
  // believes itself the only user, whatever else reads the copy.
  bool is_shielded = false;
};

// In the order of Values::live().
std::vector<Product> find_products(const Analysis& code);

}  // namespace ptxemu::fuse
