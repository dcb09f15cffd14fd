#pragma once

#include "runtime/core/kernels/kernel_limits.h"

namespace ptxemu::runtime {

// Gives a launch its stack. As on a device, cudaLimitStackSize grows for good to hold what the kernel is
// known to need, so only recursion and alloca can overflow it.
Outcome<> settle_stack(const LoadedKernel& kernel, uint64_t limit_bytes, LaunchConfig& config);

}  // namespace ptxemu::runtime
