#include "runtime/cudart/api.h"

#include <pthread.h>

#include <algorithm>

#include "runtime/core/driver_contexts.h"
#include "runtime/core/host_findings.h"
#include "runtime/core/process.h"
#include "runtime/cudart/per_thread.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

[[gnu::constructor]] void start_session() { Process::get(); }

bool blames_arguments(Status status) {
  return std::ranges::count(std::array{Status::InvalidValue, Status::InvalidPitch, Status::InvalidSymbol,
                                       Status::InvalidDirection, Status::InvalidDevice, Status::InvalidHandle,
                                       Status::NotRegistered, Status::NotSupported},
                            status) != 0;
}

}  // namespace

// Not thread_local, which would be destroyed before the program's static destructors call us.
ThreadState& ThreadState::get() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* state) { delete static_cast<ThreadState*>(state); });
    return made;
  }();
  if (pthread_getspecific(key) == nullptr) pthread_setspecific(key, new ThreadState);
  return *static_cast<ThreadState*>(pthread_getspecific(key));
}

void set_default_stream_per_thread(bool is_per_thread) {
  ThreadState::get().default_stream_is_per_thread = is_per_thread;
}

const HostCallRef& ApiCall::record() {
  if (!record_) record_ = record_host_call(name_.text);
  return record_;
}

Device& ApiCall::device() const { return Process::get().active_device().device; }

Allocator& ApiCall::allocator() const { return Process::get().active_device().allocator; }

ApiResult<std::shared_ptr<Stream>> ApiCall::stream(cudaStream_t handle) const {
  ThreadState& thread = ThreadState::get();
  if (handle == nullptr)
    handle = thread.default_stream_is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return device().legacy_stream(context());
  if (handle == cudaStreamPerThread) {
    std::shared_ptr<Stream>& stream = thread.per_thread_streams[context().id];
    if (!stream) stream = device().make_stream(context(), Stream::Kind::Blocking);
    return stream;
  }
  if (auto stream = device().streams().find(handle)) return stream;
  return Failure{Status::InvalidHandle, "its stream has been destroyed, or was never created"};
}

ApiResult<std::shared_ptr<Function>> ApiCall::function(const void* handle_or_stub) const {
  if (handle_or_stub == nullptr) return Failure{Status::InvalidFunction, "the function is a null pointer"};
  if (auto function = Process::get().modules().function(handle_or_stub)) return function;
  return Failure{Status::InvalidHandle, "the function is no kernel, or its code has been unloaded"};
}

ApiResult<LoadedKernel> ApiCall::kernel(const void* handle_or_stub) {
  const auto found = function(handle_or_stub);
  if (!found) return found.error();
  return device().load(*found, record());
}

ApiResult<> ApiCall::start_driver() {
  ApiResult<> initialized = DriverContexts::get().initialize();
  if (!initialized) Process::get().log().note("CUDA could not start: " + initialized.error().reason);
  return initialized;
}

// The runtime tries once, and a child of fork inherits its answer.
ApiResult<> ApiCall::start_runtime() {
  static const ApiResult<>& started = *new ApiResult<>(start_driver());
  return started;
}

void ApiCall::touch_runtime() {
  if (!ThreadState::get().in_driver_call) static_cast<void>(start_runtime());
}

ApiResult<> ApiCall::activate_primary() const {
  DriverContexts& contexts = DriverContexts::get();
  if (!contexts.primary()->is_active && device().has_faulted())
    return Failure{Status::DevicesUnavailable, "a kernel has faulted, and not even a reset cures that"};
  contexts.retain_for_runtime();
  return {};
}

// The runtime works in the current context. If there is none, it makes the primary one current.
ApiResult<> ApiCall::enter_context() const {
  DriverContext* const primary = DriverContexts::get().primary();
  DriverContext* const current = DriverContexts::current();
  if (current != nullptr && current != primary)
    return current->is_active ? ApiResult<>{}
                              : Failure{Status::InvalidContext, "its context has been destroyed"};
  if (auto active = activate_primary(); !active) return active;
  if (current == nullptr) DriverContexts::set_current(primary);
  return {};
}

ApiResult<> ApiCall::enter(Needs needs) const {
  if (needs == Needs::Nothing) return {};
  const bool is_runtimes = !ThreadState::get().in_driver_call;
  if (is_runtimes) {
    if (auto started = start_runtime(); !started || needs == Needs::Runtime) return started;
    if (auto usable = DriverContexts::get().check_initialized(); !usable) return usable;
    if (needs != Needs::HealthyHandle && Scheduler::in_host_function())
      return Failure{Status::NotPermitted, "a host function may not call CUDA"};
  }
  if (needs <= Needs::Driver) return {};
  if (is_runtimes && needs != Needs::HealthyHandle) {
    if (auto entered = enter_context(); !entered) return entered;
  }
  return needs == Needs::Device ? ApiResult<>{} : check_healthy();
}

ApiResult<> ApiCall::check_healthy() const {
  const Status sticky = device().sticky_error();
  return require(sticky == Status::Success, sticky);
}

void ApiCall::clean_up_after(const DriverContext& context) {
  Process::get().release_ended(record());
  DriverContexts::get().release_objects(&context);
}

void ApiCall::warn_if_due(const Failure& failure) {
  if (!name_.warns_if_refused || !blames_arguments(failure.status)) return;
  ++ThreadState::get().refusals_explained;
  if (!failure.is_explained) Process::get().log().record(refused_call_finding(record(), failure));
}

cudaError_t ApiCall::run(Needs needs, Body body, const void* closure) noexcept {
  const InsideRuntime inside;
  Status status = Status::Success;
  try {
    ApiResult<> outcome = enter(needs);
    if (outcome) outcome = body(closure, *this);
    if (outcome) return cudaSuccess;
    status = outcome.error().status;
    if (outcome.error().is_our_gap) {
      Process::get().log().record(unsupported_finding(record(), outcome.error().reason));
      ++ThreadState::get().refusals_explained;
    } else {
      warn_if_due(outcome.error());
    }
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  } catch (const std::exception& error) {
    status = Status::Unknown;
    complain({ErrorKind::System, {}, std::string(name_.text) + ": " + error.what()});
  }
  if (status != Status::NotReady) ThreadState::get().last_error = status;
  return static_cast<cudaError_t>(status);
}

void note_for_run(std::string text) { Process::get().log().note(std::move(text)); }

}  // namespace ptxemu::runtime
