// Finding the driver's functions by name and version, and its errors' names.
#include <string>

#include "runtime/core/driver_errors.h"
#include "runtime/driver/core_call.h"
#include "runtime/driver/entry_points.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

struct Revision {
  std::string_view name;
  int since = 0;  // a CUDA version
};

// A function's first revision has its plain name; the later ones end in _v2, _v3 and so on.
constexpr Revision kRevisions[] = {
#define VERSION(name, since) {std::string_view(#name), since},
#include "driver_versions.inc"  // made by CMake from the toolkit's header
};

CUdriverProcAddressQueryResult look_up(std::string name, int version, bool per_thread, void*& function) {
  int known = 0;
  int available = 0;
  for (const Revision& revision : kRevisions) {
    known += revision.name == name ? 1 : 0;
    available += revision.name == name && revision.since <= version ? 1 : 0;
  }
  if (known != 0 && available == 0) return CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
  if (name.find('_') != std::string::npos) return CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  if (available > 1) name += "_v" + std::to_string(available);
  for (const char* suffix : {"_ptsz", "_ptds"}) {
    if (per_thread && function == nullptr) function = find_entry_point(name + suffix);
  }
  if (function == nullptr) function = find_entry_point(name);
  return function != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
}

}  // namespace

CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  if (name == nullptr || function == nullptr || version > CUDA_VERSION ||
      flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  *function = nullptr;
  const auto found =
      look_up(name, version, flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, *function);
  if (status != nullptr) *status = found;
  return CUDA_SUCCESS;
}

#undef cuGetProcAddress
extern "C" CUresult cuGetProcAddress(const char* name, void** function, int version, cuuint64_t flags) {
  const CUresult result = cuGetProcAddress_v2(name, function, version, flags, nullptr);
  return result == CUDA_SUCCESS && *function == nullptr ? CUDA_ERROR_NOT_FOUND : result;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned version,
                                             unsigned long long flags,
                                             cudaDriverEntryPointQueryResult* status) {
  ApiCall::touch_runtime();
  if (flags == cudaEnableDefault && ThreadState::get().default_stream_is_per_thread)
    flags = cudaEnablePerThreadDefaultStream;
  return static_cast<cudaError_t>(cuGetProcAddress_v2(name, function, static_cast<int>(version), flags,
                                                      as<CUdriverProcAddressQueryResult>(status)));
}

cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long flags,
                                    cudaDriverEntryPointQueryResult* status) {
  return cudaGetDriverEntryPointByVersion(name, function, CUDART_VERSION, flags, status);
}

// A program of CUDA 12 that gives no version means that release's functions.
extern "C" cudaError_t cuda12_cudaGetDriverEntryPoint(const char* name, void** function,
                                                      unsigned long long flags,
                                                      cudaDriverEntryPointQueryResult* status) {
  constexpr unsigned kCuda12 = 12000;
  return cudaGetDriverEntryPointByVersion(name, function, kCuda12, flags, status);
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  if (name == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *name = driver_name_of(static_cast<Status>(error));
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  if (const CUresult known = cuGetErrorName(error, text); known != CUDA_SUCCESS) return known;
  return forward(__func__, Needs::Nothing, [&] {
    return answer(text, error == CUDA_ERROR_CONTEXT_ALREADY_CURRENT
                            ? "context already current"
                            : cudaGetErrorString(static_cast<cudaError_t>(error)));
  });
}
