#include "runtime/driver/api.h"

#include <utility>

#include "runtime/core/driver_contexts.h"
#include "runtime/core/driver_errors.h"
#include "runtime/cudart/api.h"
#include "runtime/driver/entry_points.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime::driver {
namespace {

int enter(Needs needs) {
  if (needs == Needs::Nothing) return CUDA_SUCCESS;
  if (!DriverContexts::get().check_initialized()) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs != Needs::Handle && Scheduler::in_host_function()) return CUDA_ERROR_NOT_PERMITTED;
  if (needs < Needs::NoDeadContext) return CUDA_SUCCESS;
  const DriverContext* context = DriverContexts::current();
  if (context == nullptr) return needs == Needs::Context ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
  return context->is_active ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

}  // namespace

CUresult run_call(ApiName name, Needs needs, int (*body)(const void* closure), const void* closure) {
  const runtime::InsideRuntime inside;
  const OuterCall outer(name.text);
  ThreadState& thread = ThreadState::get();
  const Status runtime_error = thread.last_error;
  const uint64_t explained = thread.refusals_explained;
  const bool was_in_driver_call = std::exchange(thread.in_driver_call, true);
  int error = enter(needs);
  try {
    if (error == CUDA_SUCCESS) error = body(closure);
    if (error != CUDA_SUCCESS && thread.refusals_explained == explained)
      ApiCall(name).warn_if_due({static_cast<Status>(error)});
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  }
  thread.in_driver_call = was_in_driver_call;
  thread.last_error = runtime_error;
  return static_cast<CUresult>(as_driver_tells(static_cast<Status>(error)));
}

cudaError_t not_supported(const char* message) {
  return run_api(__func__, ApiCall::Needs::Nothing, [&](ApiCall&) { return unsupported(message); });
}

int refuse(const char* name) {
  return forward(name, Needs::Nothing,
                 [&] { return not_supported((std::string(name) + " is not supported").c_str()); });
}

}  // namespace ptxemu::runtime::driver
