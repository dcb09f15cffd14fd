// Which GPU to be when nobody has said: an H100, unless the code is only for another.
#pragma once

#include <span>

#include "emulator/model/gpu.h"
#include "frontend/fatbin.h"

namespace ptxemu {

inline ptx::Device device_of(const GpuModel& gpu) { return {gpu.architecture, gpu.title}; }

const GpuModel& usual_gpu_for(const ptx::Target& target);
// Only fatbins with PTX have a say: nvcc links one without any into every program.
const GpuModel& usual_gpu_for(std::span<const fatbin::Bytes> fatbins);
// "; try --gpu b200", if another GPU takes such PTX.
std::string advice_on(const ptx::Target& target, const GpuModel& gpu);

}  // namespace ptxemu
