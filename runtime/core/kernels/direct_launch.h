#pragma once

#include "runtime/core/kernels/kernel_limits.h"

namespace ptxemu::runtime {

// Checks a launch that has no host program, as if one had opted in to all that an H100 allows.
Result<void> settle_direct_launch(const LoadedKernel& kernel, LaunchConfig& config);

}  // namespace ptxemu::runtime
