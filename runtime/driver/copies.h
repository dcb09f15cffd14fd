#pragma once

#include "runtime/driver/api.h"

namespace ptxemu::runtime::driver {

// The runtime counts in elements where an array is involved; the driver always counts in bytes.
cudaError_t to_runtime(const CUDA_MEMCPY3D* copy, cudaMemcpy3DParms& translated);
cudaError_t to_driver(const cudaMemcpy3DParms& copy, CUDA_MEMCPY3D* translated);

}  // namespace ptxemu::runtime::driver
