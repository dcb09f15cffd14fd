#pragma once

#include "runtime/core/kernels/kernel_limits.h"

namespace ptxemu::runtime {

// Gives a launch its stack, and the figures of the kernels that it may launch in turn. As on a device, the
// limit that `config` comes with grows to hold what they all are known to need, so only recursion and alloca
// can overflow it.
ApiResult<> settle_stack(const LoadedKernel& kernel, LaunchConfig& config);

}  // namespace ptxemu::runtime
