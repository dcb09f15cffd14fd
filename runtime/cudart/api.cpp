#include "runtime/cudart/api.h"

#include <pthread.h>

#include "runtime/core/driver_contexts.h"
#include "runtime/core/host_call.h"
#include "runtime/core/host_findings.h"
#include "runtime/core/session.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

[[gnu::constructor]] void start_session() { Session::get(); }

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

const HostCallRef& ApiCall::record() {
  if (!record_) record_ = record_host_call(name_);
  return record_;
}

Device& ApiCall::device() const { return context_->device; }

Allocator& ApiCall::allocator() const { return context_->allocator; }

Outcome<std::shared_ptr<Stream>> ApiCall::stream(cudaStream_t handle) const {
  ThreadState& thread = ThreadState::get();
  if (handle == nullptr)
    handle = thread.default_stream_is_per_thread ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return device().legacy_stream();
  if (handle == cudaStreamPerThread) {
    if (!thread.per_thread_stream) thread.per_thread_stream = device().make_stream(Stream::Kind::Blocking);
    return thread.per_thread_stream;
  }
  if (auto stream = device().streams().find(handle)) return stream;
  return Failure{Status::InvalidHandle, "its stream has been destroyed, or was never created"};
}

Outcome<std::shared_ptr<Function>> ApiCall::function(const void* handle_or_stub) const {
  if (handle_or_stub == nullptr) return Failure{Status::InvalidFunction, "the function is a null pointer"};
  if (auto function = Session::get().modules().function(handle_or_stub)) return function;
  return Failure{Status::InvalidHandle, "the function is no kernel, or its code has been unloaded"};
}

Outcome<LoadedKernel> ApiCall::kernel(const void* handle_or_stub) {
  const auto found = function(handle_or_stub);
  if (!found) return found.error();
  return device().load(*found, record());
}

Outcome<> ApiCall::enter(Needs needs) {
  DriverContexts::get().enter_runtime();
  if (needs == Needs::Nothing) return {};
  if (Scheduler::in_host_function())
    return Failure{Status::NotPermitted, "a host function may not call CUDA"};
  const auto context = Session::get().context();
  if (!context) return context.error();
  context_ = *context;
  const Status sticky = device().sticky_error();
  return require(needs == Needs::Device || sticky == Status::Success, sticky);
}

cudaError_t ApiCall::run(Needs needs, Body body, const void* closure) noexcept {
  Status status = Status::Success;
  try {
    Outcome<> outcome = enter(needs);
    if (outcome) outcome = body(closure, *this);
    if (outcome) return cudaSuccess;
    status = outcome.error().status;
    if (outcome.error().is_our_gap) {
      Session::get().log().record(unsupported_finding(record(), outcome.error().reason));
    }
  } catch (const std::bad_alloc&) {
    exit_out_of_memory();
  } catch (const std::exception& error) {
    status = Status::Unknown;
    complain({ErrorKind::System, {}, std::string(name_) + ": " + error.what()});
  }
  if (status != Status::NotReady) ThreadState::get().last_error = status;
  return static_cast<cudaError_t>(status);
}

}  // namespace ptxemu::runtime
