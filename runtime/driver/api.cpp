#include "runtime/driver/api.h"

#include <utility>

#include "runtime/core/driver_contexts.h"
#include "runtime/core/host_call.h"
#include "runtime/cudart/api.h"
#include "runtime/driver/untyped.h"

namespace ptxemu::runtime::driver {
namespace {

// The runtime tells apart some mistakes that the driver does not.
CUresult to_result(int error) {
  if (error == cudaErrorInvalidDeviceFunction) return CUDA_ERROR_INVALID_HANDLE;
  if (error > cudaErrorProfilerAlreadyStopped && error < cudaErrorNoDevice) return CUDA_ERROR_INVALID_VALUE;
  return static_cast<CUresult>(error);
}

int enter(Needs needs) {
  DriverContexts& contexts = DriverContexts::get();
  if (needs != Needs::Nothing && !contexts.is_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs != Needs::Context) return CUDA_SUCCESS;
  if (contexts.current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return contexts.is_active(contexts.current()) ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace

CUresult run_call(const char* name, Needs needs, int (*body)(const void* closure), const void* closure) {
  const OuterCall outer(name);
  Status& last_error = ThreadState::get().last_error;
  const Status runtime_error = last_error;
  int error = enter(needs);
  try {
    if (error == CUDA_SUCCESS) error = body(closure);
  } catch (const std::bad_alloc&) {
    error = CUDA_ERROR_OUT_OF_MEMORY;
  }
  last_error = runtime_error;
  return to_result(error);
}

cudaError_t not_supported(const char* message) {
  return api(__func__, [&](ApiCall&) { return unsupported(message); });
}

int refuse(const char* name) {
  return forward(name, Needs::Nothing,
                 [&] { return not_supported((std::string(name) + " is not supported").c_str()); });
}

PerThreadDefaultStream::PerThreadDefaultStream() { ThreadState::get().default_stream_is_per_thread = true; }

PerThreadDefaultStream::~PerThreadDefaultStream() { ThreadState::get().default_stream_is_per_thread = false; }

}  // namespace ptxemu::runtime::driver
