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
#include "runtime/core/status.h"

// For entry points that cuda_runtime_api.h does not declare.
#define PTXEMU_EXPORT extern "C" [[gnu::visibility("default")]]

namespace ptxemu::runtime {

struct Context;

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
  std::shared_ptr<Stream> per_thread_stream;
};

// One call, while it is being made.
class ApiCall {
 public:
  explicit ApiCall(const char* name) : name_(name) {}

  const HostCallRef& record();  // takes the stack on first use

  Device& device() const;
  Allocator& allocator() const;
  DeviceMemory& memory() const { return device().emulator().memory(); }
  Outcome<std::shared_ptr<Stream>> stream(cudaStream_t handle) const;
  Outcome<std::shared_ptr<Function>> function(const void* handle_or_stub) const;
  Outcome<LoadedKernel> kernel(const void* handle_or_stub);

  enum class Needs : uint8_t { Nothing, Device, HealthyDevice };
  using Body = Outcome<> (*)(const void* closure, ApiCall& call);
  cudaError_t run(Needs needs, Body body, const void* closure) noexcept;

 private:
  Outcome<> enter(Needs needs);

  const char* name_;
  HostCallRef record_;
  Context* context_ = nullptr;
};

template <class Body>
cudaError_t run_api(const char* name, ApiCall::Needs needs, const Body& body) {
  return ApiCall(name).run(
      needs,
      [](const void* closure, ApiCall& call) -> Outcome<> {
        return (*static_cast<const Body*>(closure))(call);
      },
      &body);
}

// These run `body`, and turn its outcome into an error code and the thread's last error.
// This one is for calls that work whatever state the device is in,
cudaError_t api(const char* name, const auto& body) { return run_api(name, ApiCall::Needs::Nothing, body); }
// and this one for those that a sticky error fails.
cudaError_t device_api(const char* name, const auto& body) {
  return run_api(name, ApiCall::Needs::HealthyDevice, body);
}

cudaError_t stream_api(const char* name, cudaStream_t handle, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> Outcome<> {
    const auto stream = call.stream(handle);
    if (!stream) return stream.error();
    return body(call, **stream);
  });
}

// Sets a result that the program asked for.
template <class T>
Outcome<> give(T* out, const std::type_identity_t<T>& value) {
  if (out == nullptr) return invalid_value();
  *out = value;
  return {};
}

inline Outcome<> require(bool condition, Status otherwise = Status::InvalidValue) {
  if (condition) return {};
  return Failure{otherwise};
}

inline Outcome<> check_device(int ordinal) { return require(ordinal == 0, Status::InvalidDevice); }

}  // namespace ptxemu::runtime
