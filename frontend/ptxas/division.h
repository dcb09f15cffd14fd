// div.approx, div.full and rcp.approx are a multiplication by the special-function unit's reciprocal, and
// ptxas treats that multiplication like any other.
#pragma once

#include <array>
#include <cstdint>

#include "frontend/ptxas/editor.h"

namespace ptxemu::fuse {

// The unit flushes subnormals, so both operands are first scaled to keep it among the normal numbers.
inline constexpr uint64_t kTinyDivisorScale = 0x4b80'0000;  // 2^24
inline constexpr uint64_t kHugeDivisor = 0x7e80'0000;       // 2^126
inline constexpr uint64_t kHugeDivisorScale = 0x3e80'0000;  // 1/4

// rcp.approx.ftz is not one: it is the unit itself.
bool is_approximate_division(const ptx::Instruction& instruction);

bool scales_tiny_divisor(const ptx::Instruction& division);
bool scales_huge_divisor(const ptx::Instruction& division);

// Adds everything but the last multiplication, and returns its factors.
std::array<ptx::Operand, 2> expand_division(const ptx::Instruction& division, Replacement& out);

}  // namespace ptxemu::fuse
