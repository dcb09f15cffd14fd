// What every entry point of libcuda shares.
//
// The two APIs have the same handles for streams, events, graphs, pools, arrays and kernels, and mostly the
// same numbers for errors and flags. So most of the driver's calls are translated to the runtime's, and each
// rule is written once. Findings name the call that the program made, and the runtime's last error is
// left alone.
#pragma once

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <cuda.h>
#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include "runtime/core/host_call.h"

namespace ptxemu::runtime::driver {

// What must be in order before a call begins.
enum class Needs {
  Nothing,
  Handle,          // cuInit; a host function may make the call
  Initialization,  // cuInit, and not being in a host function
  NoDeadContext,   // that, and the current context, if there is one, has not been destroyed
  Context,         // there is one
};

inline bool is_default_stream(CUstream stream) {
  return stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult run_call(ApiName name, Needs needs, int (*body)(const void* closure), const void* closure);

// `body` returns either API's error code.
template <class Body>
CUresult forward(ApiName name, Needs needs, const Body& body) {
  const auto call = [](const void* closure) -> int { return (*static_cast<const Body*>(closure))(); };
  return run_call(name, needs, call, &body);
}

// For a call that works in the thread's current context,
CUresult forward(ApiName name, const auto& body) { return forward(name, Needs::Context, body); }
// for one whose handle says which context it means,
CUresult forward_handle(ApiName name, const auto& body) { return forward(name, Needs::Initialization, body); }
// and for one on a stream, of which the default ones are the current context's.
CUresult forward(ApiName name, CUstream stream, const auto& body) {
  return forward(name, is_default_stream(stream) ? Needs::Context : Needs::Initialization, body);
}

// Makes an `unsupported` finding.
cudaError_t not_supported(const char* message);

// Sets a result that the program asked for.
template <class T, class Value>
cudaError_t answer(T* out, Value value) {
  if (out == nullptr) return cudaErrorInvalidValue;
  *out = static_cast<T>(value);
  return cudaSuccess;
}

inline void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }
inline void** pointer(CUdeviceptr* address) { return reinterpret_cast<void**>(address); }

// The runtime's twin of one of the driver's structs or enums.
template <class Twin, class Original>
Twin* as(Original* original) {
  static_assert(sizeof(Twin) == sizeof(Original));
  return reinterpret_cast<Twin*>(original);
}

}  // namespace ptxemu::runtime::driver
