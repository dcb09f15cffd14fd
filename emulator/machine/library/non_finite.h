// Scans of memory for NaNs and infinities.
#pragma once

#include <span>
#include <vector>

#include "emulator/common/tensor.h"

namespace ptxemu {

// `data` is that of Tensor::address.
std::vector<NonFiniteRun> non_finite_in(const Tensor& tensor, const std::byte* data);

// The offset of the first NaN of a type, from an offset on; or the size.
uint64_t find_nan(std::span<const std::byte> bytes, uint64_t from, ptx::Type type);

}  // namespace ptxemu
