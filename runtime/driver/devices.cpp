// What the driver says of the device.
#include <dlfcn.h>

#include <cstdio>
#include <cstring>

#include "runtime/driver/api.h"
#include "runtime/preload/way_in.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

CUresult describe(ApiName name, CUdevice device, const auto& body) {
  return forward_handle(name, [&] {
    cudaDeviceProp properties;
    const cudaError_t error = cudaGetDeviceProperties(&properties, device);
    return error != cudaSuccess ? error : body(properties);
  });
}

}  // namespace

CUresult cuDriverGetVersion(int* version) {
  return forward(__func__, Needs::Nothing, [&] { return cudaDriverGetVersion(version); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return describe(__func__, ordinal, [&](const cudaDeviceProp&) { return answer(device, ordinal); });
}

CUresult cuDeviceGetName(char* name, int capacity, CUdevice device) {
  return describe(__func__, device, [&](const cudaDeviceProp& properties) {
    if (name == nullptr || capacity <= 0) return cudaErrorInvalidValue;
    std::snprintf(name, capacity, "%s", properties.name);
    return cudaSuccess;
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return describe(__func__, device,
                  [&](const cudaDeviceProp& properties) { return answer(uuid, properties.uuid); });
}

// Only Windows has one.
CUresult cuDeviceGetLuid(char*, unsigned*, CUdevice device) {
  return describe(__func__, device, [](const cudaDeviceProp&) { return cudaErrorNotSupported; });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return describe(__func__, device,
                  [&](const cudaDeviceProp& properties) { return answer(bytes, properties.totalGlobalMem); });
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  return describe(__func__, device, [&](const cudaDeviceProp& properties) {
    return answer(major, properties.major) == cudaSuccess ? answer(minor, properties.minor)
                                                          : cudaErrorInvalidValue;
  });
}

CUresult cuDeviceGetProperties(CUdevprop* out, CUdevice device) {
  return describe(__func__, device, [&](const cudaDeviceProp& it) {
    int kilohertz = 0;
    cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device);
    return answer(out, CUdevprop{it.maxThreadsPerBlock,
                                 {it.maxThreadsDim[0], it.maxThreadsDim[1], it.maxThreadsDim[2]},
                                 {it.maxGridSize[0], it.maxGridSize[1], it.maxGridSize[2]},
                                 static_cast<int>(it.sharedMemPerBlock),
                                 static_cast<int>(it.totalConstMem),
                                 it.warpSize,
                                 static_cast<int>(it.memPitch),
                                 it.regsPerBlock,
                                 kilohertz,
                                 static_cast<int>(it.textureAlignment)});
  });
}

// It needs NVIDIA's multi-process service.
CUresult cuDeviceGetExecAffinitySupport(int* is_supported, CUexecAffinityType, CUdevice device) {
  return describe(__func__, device, [&](const cudaDeviceProp&) { return answer(is_supported, 0); });
}

// There is no profiler to tell; a device without one succeeds too.
extern "C" CUresult cuProfilerStart() {
  return forward(__func__, [] { return CUDA_SUCCESS; });
}

extern "C" CUresult cuProfilerStop() {
  return forward(__func__, [] { return CUDA_SUCCESS; });
}

// NVIDIA's compilers ask too, and do without.
CUresult cuGetExportTable(const void**, const CUuuid*) {
  Dl_info caller{};
  if (dladdr(__builtin_return_address(0), &caller) != 0) {
    for (const char* compiler : {"libnvrtc", "libnvJitLink", "libnvvm"}) {
      if (std::strstr(caller.dli_fname, compiler) != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    }
  }
  const std::string reason = ptxemu::why_no_way_in(__builtin_return_address(0))
                                 .value_or(
                                     "the driver's private interface is not supported: it is used by "
                                     "NVIDIA's own libraries, and by a CUDA "
                                     "runtime that was linked statically and then stripped");
  return forward(__func__, Needs::Nothing, [&] { return not_supported(reason.c_str()); });
}
