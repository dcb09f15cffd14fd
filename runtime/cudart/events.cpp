// Events.
#include <chrono>

#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr unsigned kEventFlags = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;

// For calls that ask about the work behind an event.
cudaError_t event_api(ApiName name, cudaEvent_t handle, const auto& body) {
  return run_api(name, ApiCall::Needs::HealthyHandle, [&](ApiCall& call) -> ApiResult<> {
    const auto event = call.device().events().find(handle);
    if (!event) return Failure{Status::InvalidHandle};
    if (auto real = call.device().captures().check_not_captured(*event); !real) return real;
    return body(call.device(), *event);
  });
}

// An external record or wait becomes a node of the graph that is being captured, and not an edge.
template <class External>
cudaError_t order_by_event(ApiName name, cudaStream_t stream_handle, cudaEvent_t handle, unsigned flags,
                           ApiResult<> (Device::*plain)(Stream&, const std::shared_ptr<Event>&)) {
  static_assert(cudaEventRecordExternal == 1 && cudaEventWaitExternal == 1);
  return stream_api(name, stream_handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    Device& device = call.device();
    const auto event = device.events().find(handle);
    if (!event) return Failure{Status::InvalidHandle};
    if (std::is_same_v<External, RecordAction> && event->context() != stream.context)
      return Failure{Status::InvalidHandle, "its event and its stream are of different contexts"};
    if (flags > 1) return invalid_value();
    if (flags == 0) return (device.*plain)(stream, event);
    if (!device.captures().is_capturing(stream)) return Failure{Status::IllegalState};
    return discard(device.enqueue(stream, External{event}, call.record()));
  });
}

}  // namespace

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    const bool is_timed = (flags & cudaEventDisableTiming) == 0;
    if (handle == nullptr || (flags & ~kEventFlags) != 0) return invalid_value();
    if (is_timed && (flags & cudaEventInterprocess) != 0) return invalid_value();
    return give(handle, static_cast<cudaEvent_t>(call.device().events().add(
                            std::make_shared<Event>(is_timed, &ApiCall::context()))));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* handle) {
  return cudaEventCreateWithFlags(handle, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return device_api(__func__, [&](ApiCall& call) {
    if (const auto event = call.device().events().find(handle)) call.device().captures().forget(*event);
    return require(call.device().events().remove(handle), Status::InvalidHandle);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return order_by_event<RecordAction>(__func__, stream, event, flags, &Device::record);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return order_by_event<WaitAction>(__func__, stream, event, flags, &Device::wait);
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return event_api(__func__, handle, [](Device& device, Event& event) {
    auto allowed = device.captures().check_unsafe_call();
    return allowed ? device.synchronize({event.last_record()}) : allowed;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return event_api(__func__, handle, [](Device& device, Event& event) {
    auto allowed = device.captures().check_unsafe_call();
    return allowed ? device.query({event.last_record()}) : allowed;
  });
}

// The time that the emulator took, which says nothing of a device's.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start_handle, cudaEvent_t end_handle) {
  return event_api(__func__, start_handle, [&](Device& device, Event& start) -> ApiResult<> {
    const auto end = device.events().find(end_handle);
    if (!end || !start.is_timed() || !end->is_timed() || start.context() != end->context())
      return Failure{Status::InvalidHandle};
    if (auto real = device.captures().check_not_captured(*end); !real) return real;
    const OperationRef first = start.last_record();
    const OperationRef last = end->last_record();
    if (!first || !last) return Failure{Status::InvalidHandle};
    if (!device.scheduler().are_done({first, last})) return Failure{Status::NotReady};
    return give(milliseconds,
                std::chrono::duration<float, std::milli>(last->end_time - first->end_time).count());
  });
}
