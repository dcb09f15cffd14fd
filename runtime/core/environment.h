// The environment variables that CUDA reads.
#pragma once

#include "runtime/core/status.h"

namespace ptxemu::runtime {

Outcome<> check_visible_devices();  // CUDA_VISIBLE_DEVICES
bool launches_block();              // CUDA_LAUNCH_BLOCKING
bool modules_load_eagerly();        // CUDA_MODULE_LOADING

}  // namespace ptxemu::runtime
