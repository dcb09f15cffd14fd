// The values that ptxas computes while it compiles.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "frontend/ptxas/values.h"
#include "numerics/format.h"

namespace ptxemu::fuse {

// That of f16, bf16, f32 and f64. Packed types have none.
std::optional<numerics::Format> format_of(ptx::Type type);

// 2^exponent, which must be a normal number.
constexpr uint64_t power_of_two(numerics::Format format, int exponent) {
  return (format.bias() + exponent) * format.min_normal();
}

// a / b by div.approx or div.full is (a * scale) * reciprocal.
struct ConstantDivisor {
  uint64_t scale = 0;
  uint64_t reciprocal = 0;
};

ConstantDivisor divide_by_constant(const ptx::Instruction& division, uint64_t divisor);

class Constants {
 public:
  Constants(const ptx::Function& function, const Values& values);

  std::optional<uint64_t> operand(Use use) const;
  std::optional<uint64_t> result(uint32_t instruction) const { return results_[instruction]; }

  // Whether the operand takes no register on the device: it is a constant, a kernel's parameter, or
  // __constant__ data at a fixed address.
  bool needs_no_register(Use use) const;

 private:
  std::optional<uint64_t> fold(uint32_t index) const;
  std::optional<uint64_t> fold_packing(uint32_t index) const;
  bool reads_constant_bank(uint32_t index) const;

  const ptx::Function& function_;
  const Values& values_;
  std::vector<std::optional<uint64_t>> results_;
  std::vector<bool> in_constant_bank_;
};

}  // namespace ptxemu::fuse
