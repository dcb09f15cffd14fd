// The device that a process is shown, and the environment variables that CUDA reads.
#pragma once

#include "emulator/model/gpu.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

const GpuModel& visible_gpu();  // see Process::gpu
inline constexpr std::array<uint8_t, 16> kUuid{'p', 't', 'x', 'e', 'm', 'u'};

ApiResult<> check_visible_devices();  // CUDA_VISIBLE_DEVICES
bool launches_block();                // CUDA_LAUNCH_BLOCKING
bool modules_load_eagerly();          // CUDA_MODULE_LOADING

}  // namespace ptxemu::runtime
