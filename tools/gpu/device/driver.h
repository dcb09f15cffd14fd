// NVIDIA's driver, loaded at run time. Only its public calls are used.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

#include "support/result.h"

namespace ptxemu::gpu {

// Names the driver's file, for one that the loader would not find.
inline constexpr const char* kDriverVariable = "PTXEMU_LIBCUDA";

// clang-format off
#define PTXEMU_DRIVER_CALLS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) \
  X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) \
  X(cuCtxSetCurrent) X(cuCtxSynchronize) X(cuCtxGetLimit) X(cuCtxSetLimit) \
  X(cuStreamQuery) X(cuStreamIsCapturing) \
  X(cuModuleLoadDataEx) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuLibraryGetGlobal) X(cuKernelGetLibrary) X(cuFuncGetModule) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuLaunchKernelEx) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemcpyHtoD) X(cuMemcpyDtoH) X(cuMemsetD8) \
  X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) \
  X(cuMemCreate) X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)
// clang-format on

// cuda.h renames many calls to their current version, in these members as well. One that the driver lacks
// returns CUDA_ERROR_NOT_SUPPORTED.
struct Driver {
#define PTXEMU_MEMBER(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  PTXEMU_DRIVER_CALLS(PTXEMU_MEMBER)
#undef PTXEMU_MEMBER
  bool is_ours = false;  // ptxemu's own libcuda

  static Result<Driver> load();

  std::string name_of(CUresult code) const;
  Result<void> check(CUresult code, std::string_view doing) const;  // "cannot DOING: CUDA_ERROR_..."
  std::string device_name() const;  // of the first: "NVIDIA H100 80GB HBM3 (sm_90, CUDA 13.0)"
};

// Keeps the programs that this process starts from loading ptxemu's libraries in place of NVIDIA's.
void hide_own_libraries();

uint32_t architecture_in(std::string_view device_name);  // 90 for that, and for a name that tells none

}  // namespace ptxemu::gpu
