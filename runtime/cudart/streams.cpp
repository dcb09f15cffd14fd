// Streams, events and host functions.
#include <algorithm>
#include <chrono>

#include "runtime/core/h100.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr unsigned kEventFlags = cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess;

cudaError_t stream_api(const char* name, cudaStream_t handle, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> Outcome<> {
    const auto stream = call.stream(handle);
    if (!stream) return stream.error();
    return body(call.device(), **stream);
  });
}

cudaError_t event_api(const char* name, cudaEvent_t handle, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> Outcome<> {
    const auto event = call.device().events().find(handle);
    if (!event) return Failure{Status::InvalidHandle};
    return body(call.device(), *event);
  });
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  return device_api(__func__, [&](ApiCall& call) -> Outcome<> {
    if (handle == nullptr || flags > cudaStreamNonBlocking) return invalid_value();
    const auto kind = flags == cudaStreamNonBlocking ? Stream::Kind::NonBlocking : Stream::Kind::Blocking;
    auto stream = call.device().make_stream(kind, std::clamp(priority, h100::kGreatestStreamPriority, 0));
    return give(handle, static_cast<cudaStream_t>(call.device().streams().add(std::move(stream))));
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned flags) {
  return cudaStreamCreateWithPriority(handle, flags, 0);
}

cudaError_t cudaStreamCreate(cudaStream_t* handle) {
  return cudaStreamCreateWithFlags(handle, cudaStreamDefault);
}

// What is queued on it still runs.
cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return device_api(__func__, [&](ApiCall& call) {
    return require(call.device().streams().remove(handle), Status::InvalidHandle);
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  return stream_api(__func__, handle, [&](Device&, Stream& stream) {
    return give(flags, stream.kind == Stream::Kind::NonBlocking ? cudaStreamNonBlocking : cudaStreamDefault);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  return stream_api(__func__, handle,
                    [&](Device&, Stream& stream) { return give(priority, stream.priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  return stream_api(__func__, handle, [&](Device&, Stream& stream) { return give(id, stream.id); });
}

cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* device) {
  return stream_api(__func__, handle, [&](Device&, Stream&) { return give(device, 0); });
}

// No capture can have begun.
cudaError_t cudaStreamIsCapturing(cudaStream_t handle, cudaStreamCaptureStatus* status) {
  return stream_api(__func__, handle,
                    [&](Device&, Stream&) { return give(status, cudaStreamCaptureStatusNone); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return stream_api(__func__, handle, [](Device& device, Stream& stream) {
    return device.synchronize(device.scheduler().outstanding(stream));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return stream_api(__func__, handle, [](Device& device, Stream& stream) {
    return device.query(device.scheduler().outstanding(stream));
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t handle, cudaEvent_t event_handle, unsigned flags) {
  return stream_api(__func__, handle, [&](Device& device, Stream& stream) -> Outcome<> {
    const auto event = device.events().find(event_handle);
    if (!event) return Failure{Status::InvalidHandle};
    if (flags > cudaEventWaitExternal) return invalid_value();
    device.scheduler().submit(stream, Work::Brief, nullptr, event->last_record());
    return {};
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  return stream_api(__func__, handle, [&](Device& device, Stream& stream) -> Outcome<> {
    if (function == nullptr) return invalid_value();
    device.submit_host_function(stream, [=](Status status) {
      if (status == Status::Success) function(data);
    });
    return {};
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return stream_api(__func__, handle, [&](Device& device, Stream& stream) -> Outcome<> {
    if (callback == nullptr || flags != 0) return invalid_value();
    device.submit_host_function(
        stream, [=](Status status) { callback(handle, static_cast<cudaError_t>(status), data); });
    return {};
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* handle, unsigned flags) {
  return device_api(__func__, [&](ApiCall& call) -> Outcome<> {
    const bool is_timed = (flags & cudaEventDisableTiming) == 0;
    if (handle == nullptr || (flags & ~kEventFlags) != 0) return invalid_value();
    if (is_timed && (flags & cudaEventInterprocess) != 0) return invalid_value();
    return give(handle,
                static_cast<cudaEvent_t>(call.device().events().add(std::make_shared<Event>(is_timed))));
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* handle) {
  return cudaEventCreateWithFlags(handle, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t handle) {
  return device_api(__func__, [&](ApiCall& call) {
    return require(call.device().events().remove(handle), Status::InvalidHandle);
  });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event_handle, cudaStream_t handle, unsigned flags) {
  return stream_api(__func__, handle, [&](Device& device, Stream& stream) -> Outcome<> {
    const auto event = device.events().find(event_handle);
    if (!event) return Failure{Status::InvalidHandle};
    if (flags > cudaEventRecordExternal) return invalid_value();
    event->set_last_record(device.scheduler().submit(stream, Work::Brief, nullptr));
    return {};
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return event_api(__func__, handle,
                   [](Device& device, Event& event) { return device.synchronize({event.last_record()}); });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return event_api(__func__, handle,
                   [](Device& device, Event& event) { return device.query({event.last_record()}); });
}

// The time that the emulator took, which says nothing of a device's.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start_handle, cudaEvent_t end_handle) {
  return event_api(__func__, start_handle, [&](Device& device, Event& start) -> Outcome<> {
    const auto end = device.events().find(end_handle);
    if (!end || !start.is_timed() || !end->is_timed()) return Failure{Status::InvalidHandle};
    const OperationRef first = start.last_record();
    const OperationRef last = end->last_record();
    if (!first || !last) return Failure{Status::InvalidHandle};
    if (!device.scheduler().are_done({first, last})) return Failure{Status::NotReady};
    const std::chrono::duration<float, std::milli> elapsed =
        Scheduler::end_time(*last) - Scheduler::end_time(*first);
    return give(milliseconds, elapsed.count());
  });
}
