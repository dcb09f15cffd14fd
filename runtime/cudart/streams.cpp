// Streams and host functions.
#include <algorithm>

#include "runtime/core/environment.h"
#include "runtime/cudart/attributes.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

bool is_stream_attribute(cudaStreamAttrID id) {
  return id == cudaStreamAttributeAccessPolicyWindow || id == cudaStreamAttributeSynchronizationPolicy ||
         id == cudaStreamAttributeMemSyncDomainMap || id == cudaStreamAttributeMemSyncDomain ||
         id == cudaStreamAttributePriority;
}

ApiResult<> check_may_ask(Device& device, const Stream& stream) {
  auto allowed = device.captures().check_not_capturing(stream);
  return allowed ? device.captures().check_unsafe_call() : allowed;
}

// For the questions that a stream does not answer while it is being captured.
template <class T>
cudaError_t ask_uncaptured(ApiName name, cudaStream_t handle, T* out, const auto& answer) {
  return stream_api(name, handle, [&](ApiCall& call, Stream& stream) {
    auto allowed = call.device().captures().check_not_capturing(stream);
    return allowed ? give(out, answer(stream)) : allowed;
  });
}

}  // namespace

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* handle, unsigned flags, int priority) {
  return device_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || flags > cudaStreamNonBlocking) return invalid_value();
    const auto kind = flags == cudaStreamNonBlocking ? Stream::Kind::NonBlocking : Stream::Kind::Blocking;
    auto stream = call.device().make_stream(ApiCall::context(), kind,
                                            std::clamp(priority, visible_gpu().greatest_stream_priority, 0));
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
    if (const auto stream = call.device().streams().find(handle)) call.device().captures().forget(*stream);
    return require(call.device().streams().remove(handle), Status::InvalidHandle);
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t handle, unsigned* flags) {
  return ask_uncaptured(__func__, handle, flags, [](const Stream& stream) -> unsigned {
    return stream.kind == Stream::Kind::NonBlocking ? cudaStreamNonBlocking : cudaStreamDefault;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t handle, int* priority) {
  return stream_api(__func__, handle,
                    [&](ApiCall&, Stream& stream) { return give(priority, stream.priority); });
}

cudaError_t cudaStreamGetId(cudaStream_t handle, unsigned long long* id) {
  return ask_uncaptured(__func__, handle, id, [](const Stream& stream) { return stream.id + 1; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t handle, int* device) {
  return ask_uncaptured(__func__, handle, device, [](const Stream&) { return 0; });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t handle, cudaStreamAttrID id,
                                   const cudaStreamAttrValue* value) {
  return stream_api(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    if (value == nullptr || !is_stream_attribute(id)) return invalid_value();
    const std::lock_guard lock(call.device().graph_mutex());
    if (auto kept = keep_hint(stream.hints, id, *value); !kept) return kept;
    if (id == cudaStreamAttributePriority) stream.priority = hint_or_default(stream.hints, id).priority;
    return {};
  });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t handle, cudaStreamAttrID id, cudaStreamAttrValue* value) {
  return stream_api(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    if (!is_stream_attribute(id)) return invalid_value();
    const std::lock_guard lock(call.device().graph_mutex());
    cudaStreamAttrValue kept = hint_or_default(stream.hints, id);
    if (id == cudaStreamAttributePriority) kept.priority = stream.priority;
    return give(value, kept);
  });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
  return stream_api(__func__, to, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    const auto source = call.stream(from);
    if (!source) return source.error();
    const std::lock_guard lock(call.device().graph_mutex());
    stream.hints = (*source)->hints;
    stream.priority = (*source)->priority;
    return {};
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return stream_api(__func__, handle, [](ApiCall& call, Stream& stream) {
    auto allowed = check_may_ask(call.device(), stream);
    return allowed ? call.device().synchronize(call.device().scheduler().outstanding(stream)) : allowed;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return stream_api(__func__, handle, [](ApiCall& call, Stream& stream) {
    auto allowed = check_may_ask(call.device(), stream);
    return allowed ? call.device().query(call.device().scheduler().outstanding(stream)) : allowed;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t handle, cudaHostFn_t function, void* data) {
  return stream_api(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    if (function == nullptr) return invalid_value();
    return discard(call.device().enqueue(stream, HostAction{function, data}, call.record()));
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void* data,
                                  unsigned flags) {
  return stream_api(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    if (callback == nullptr || flags != 0) return invalid_value();
    if (auto allowed = call.device().captures().check_not_capturing(stream); !allowed) return allowed;
    call.device().submit_callback(stream, call.record(), [=](Status status) {
      callback(handle, static_cast<cudaError_t>(status), data);
    });
    return {};
  });
}
