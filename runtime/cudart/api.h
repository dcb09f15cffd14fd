// What every entry point of libcudart shares: the step from C to the core and back.
#pragma once

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <map>
#include <memory>
#include <vector>

#include "runtime/core/allocator.h"
#include "runtime/core/device.h"
#include "runtime/core/host_call.h"
#include "runtime/core/status.h"

// For entry points that cuda_runtime_api.h does not declare.
#define PTXEMU_EXPORT extern "C" [[gnu::visibility("default")]]

namespace ptxemu::runtime {

// What <<<>>> has announced, and nvcc's stub has yet to launch.
struct LaunchConfiguration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
  HostCallRef call;
};

struct ThreadState {
  static ThreadState& get();

  Status last_error = Status::Success;
  std::map<std::pair<Status, EntryId>, uint64_t> unseen_launch_errors;  // and how often each
  std::vector<LaunchConfiguration> configurations;  // a launch's arguments may launch kernels too
  HostCallRef launch_site;                          // of the configuration that was taken last
  bool default_stream_is_per_thread = false;
  bool launches_as_cuda_12 = false;
  bool in_driver_call = false;  // which needs no context of the runtime's
  uint64_t refusals_explained = 0;
  std::map<uint64_t, std::shared_ptr<Stream>> per_thread_streams;  // by the context's id
};

// One call, while it is being made.
class ApiCall {
 public:
  explicit ApiCall(ApiName name) : name_(name) {}

  const HostCallRef& record();  // takes the stack on first use

  Device& device() const;
  Allocator& allocator() const;
  static DriverContext& context() { return DriverContexts::current_or_primary(); }
  DeviceMemory& memory() const { return device().emulator().memory(); }
  ApiResult<std::shared_ptr<Stream>> stream(cudaStream_t handle) const;
  ApiResult<std::shared_ptr<Function>> function(const void* handle_or_stub) const;
  ApiResult<LoadedKernel> kernel(const void* handle_or_stub);

  // What must be in order before a call begins. Each level has the needs of those before it.
  enum class Needs : uint8_t {
    Nothing,
    Runtime,        // it found the device, if only before a fork
    Driver,         // this process can use the device, and this thread is in no host function
    Device,         // a context is current and active; if none is, the primary one becomes so
    HealthyDevice,  // no sticky error
    HealthyHandle,  // as the last, for a call that a host function may make, and that wants no context
  };
  using Body = ApiResult<> (*)(const void* closure, ApiCall& call);
  cudaError_t run(Needs needs, Body body, const void* closure) noexcept;

  ApiResult<> enter(Needs needs) const;
  static ApiResult<> start_driver();
  static ApiResult<> start_runtime();
  static void touch_runtime();  // for a call that starts it, and answers however that went
  ApiResult<> activate_primary() const;
  // Ends what belongs to a context that is no longer active.
  void clean_up_after(const DriverContext& context);
  ApiResult<> check_healthy() const;
  void warn_if_due(const Failure& failure);

 private:
  ApiResult<> enter_context() const;

  ApiName name_;
  HostCallRef record_;
};

template <class Body>
cudaError_t run_api(ApiName name, ApiCall::Needs needs, const Body& body) {
  return ApiCall(name).run(
      needs,
      [](const void* closure, ApiCall& call) -> ApiResult<> {
        return (*static_cast<const Body*>(closure))(call);
      },
      &body);
}

// These run `body`, and turn its outcome into an error code and the thread's last error.
// This one is for calls that need no context,
cudaError_t api(ApiName name, const auto& body) { return run_api(name, ApiCall::Needs::Driver, body); }
// and this one for those that work in one, and that a sticky error fails.
cudaError_t device_api(ApiName name, const auto& body) {
  return run_api(name, ApiCall::Needs::HealthyDevice, body);
}
// The runtime answers a request for nothing by itself, and so in spite of a sticky error.
cudaError_t sized_api(ApiName name, bool is_empty, const auto& body) {
  const bool is_answered = is_empty && !ThreadState::get().in_driver_call;
  return run_api(name, is_answered ? ApiCall::Needs::Device : ApiCall::Needs::HealthyDevice, body);
}

// Wraps the body of a call that fails, and spoils a capture, if one forbids unsafe calls.
auto unsafe(const auto& body) {
  return [&body](ApiCall& call) -> ApiResult<> {
    if (auto allowed = call.device().captures().check_unsafe_call(); !allowed) return allowed;
    return body(call);
  };
}

cudaError_t stream_api(ApiName name, cudaStream_t handle, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto stream = call.stream(handle);
    if (!stream) return stream.error();
    return body(call, **stream);
  });
}

// Sets a result that the program asked for.
template <class T>
ApiResult<> give(T* out, const std::type_identity_t<T>& value) {
  if (out == nullptr) return invalid_value();
  *out = value;
  return {};
}

// The same, for one that may have failed.
template <class T, class Value>
ApiResult<> give_result(T* out, const ApiResult<Value>& result) {
  return result ? give(out, static_cast<T>(*result)) : result.error();
}

inline ApiResult<> require(bool condition, Status otherwise = Status::InvalidValue) {
  if (condition) return {};
  return Failure{otherwise};
}

inline ApiResult<> check_device(int ordinal) { return require(ordinal == 0, Status::InvalidDevice); }

// The Notes of every module that a program has.
void note_for_run(std::string text);

}  // namespace ptxemu::runtime
