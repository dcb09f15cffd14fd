// The driver's error log. Ours stays empty, since findings say what it would.
#include <atomic>

#include "runtime/cudart/api.h"

using namespace ptxemu::runtime;

cudaError_t cudaLogsRegisterCallback(cudaLogsCallback_t callback, void* /*data*/,
                                     cudaLogsCallbackHandle* handle) {
  return run_api(__func__, ApiCall::Needs::Nothing, [&](ApiCall&) {
    static std::atomic<uintptr_t> made = 0;
    if (callback != nullptr && handle != nullptr) *handle = reinterpret_cast<cudaLogsCallbackHandle>(++made);
    return require(callback != nullptr);
  });
}

cudaError_t cudaLogsUnregisterCallback(cudaLogsCallbackHandle handle) {
  return run_api(__func__, ApiCall::Needs::Nothing, [&](ApiCall&) { return require(handle != nullptr); });
}
