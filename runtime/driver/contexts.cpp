// Contexts.
#include "runtime/core/driver_contexts.h"
#include "runtime/driver/core_call.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

constexpr unsigned kApiVersion = 3020;  // when contexts last changed

DriverContexts& contexts() { return DriverContexts::get(); }

CUcontext handle_of(DriverContext* context) { return reinterpret_cast<CUcontext>(context); }

CUresult context_api(ApiName name, const void* handle, const auto& body) {
  return device_wide_api(name, [&](ApiCall& call) -> ApiResult<> {
    DriverContext* context = contexts().find(handle);
    if (context == nullptr) return Failure{Status::InvalidContext};
    if (!context->is_active) return Failure{Status::ContextIsDestroyed};
    return body(call, *context);
  });
}

// For the calls to which a null handle means the current context.
const void* or_current(CUcontext handle) {
  return handle != nullptr ? static_cast<const void*>(handle) : DriverContexts::current();
}

// These are answered even of a context that has been destroyed.
template <class T>
CUresult ask_context(ApiName name, const void* handle, T* out, const auto& answer_of) {
  return device_wide_api(name, [&](ApiCall&) -> ApiResult<> {
    const DriverContext* context = contexts().find(handle);
    return context != nullptr ? give(out, answer_of(*context)) : Failure{Status::InvalidContext};
  });
}

CUresult primary_api(ApiName name, CUdevice device, const auto& body) {
  return device_wide_api(name, [&](ApiCall& call) {
    auto exists = check_device(device);
    return exists ? body(call, *contexts().primary()) : exists;
  });
}

// For the calls that order a whole context by an event. No stream may be being captured.
CUresult context_event_api(ApiName name, CUcontext handle, CUevent event_handle, const auto& body) {
  return context_api(name, handle, [&](ApiCall& call, DriverContext& context) -> ApiResult<> {
    if (auto healthy = call.check_healthy(); !healthy) return healthy;
    const auto event = call.device().events().find(event_handle);
    if (!event) return Failure{Status::InvalidHandle};
    if (auto allowed = call.device().captures().check_none_active(); !allowed) return allowed;
    return body(call.device(), context, *event);
  });
}

ApiResult<> release(ApiCall& call, DriverContext& context) {
  const bool was_active = context.is_active;
  if (!contexts().drop(&context)) return Failure{Status::InvalidContext};
  if (was_active && !context.is_active) call.clean_up_after(context);
  return {};
}

void leave(const DriverContext& context) {
  if (DriverContexts::current() == &context) DriverContexts::stack().pop_back();
}

}  // namespace

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  const ApiResult<> started = ApiCall::start_driver();
  return started ? CUDA_SUCCESS : static_cast<CUresult>(started.error().status);
}

CUresult cuCtxCreate(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return device_wide_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || !DriverContext::are_valid(flags)) return invalid_value();
    if (auto exists = check_device(device); !exists) return exists;
    if (parameters != nullptr && parameters->numExecAffinityParams > 0)
      return failure(CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY);
    if (parameters != nullptr && parameters->cigParams != nullptr) return Failure{Status::NotSupported};
    if (auto healthy = call.check_healthy(); !healthy) return healthy;
    DriverContexts::stack().push_back(contexts().create(flags));
    return give(handle, handle_of(DriverContexts::current()));
  });
}

CUresult cuCtxDestroy(CUcontext handle) {
  if (handle == nullptr) return forward_handle(__func__, [] { return CUDA_ERROR_INVALID_VALUE; });
  return context_api(__func__, handle, [](ApiCall& call, DriverContext& context) -> ApiResult<> {
    if (&context == contexts().primary()) return Failure{Status::InvalidContext};
    DriverContexts::deactivate(&context);
    call.clean_up_after(context);
    leave(context);
    return {};
  });
}

CUresult cuCtxAttach(CUcontext* handle, unsigned flags) {
  return context_api(__func__, DriverContexts::current(),
                     [&](ApiCall&, DriverContext& context) -> ApiResult<> {
                       if (handle == nullptr || flags != 0) return invalid_value();
                       contexts().retain(&context);
                       return give(handle, handle_of(&context));
                     });
}

CUresult cuCtxDetach(CUcontext handle) {
  return context_api(__func__, or_current(handle), [](ApiCall& call, DriverContext& context) {
    auto released = release(call, context);
    if (!context.is_active) leave(context);
    return released;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return primary_api(__func__, device, [&](ApiCall& call, DriverContext& primary) -> ApiResult<> {
    if (handle == nullptr) return invalid_value();
    if (auto healthy = primary.is_active ? ApiResult<>{} : call.check_healthy(); !healthy) return healthy;
    contexts().retain(&primary);
    return give(handle, handle_of(&primary));
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return primary_api(__func__, device, release); }

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return primary_api(__func__, device, [](ApiCall& call, DriverContext& primary) -> ApiResult<> {
    if (!primary.is_active) return {};
    DriverContexts::deactivate(&primary);
    call.clean_up_after(primary);
    return {};
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return primary_api(__func__, device, [&](ApiCall&, DriverContext& primary) {
    return (flags & DriverContext::kMapsHost) == 0 ? primary.set_flags(flags) : invalid_value();
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return primary_api(__func__, device, [&](ApiCall&, DriverContext& primary) {
    auto given = give(flags, primary.flags);
    return given ? give(is_active, primary.is_active ? 1 : 0) : given;
  });
}

CUresult cuCtxPushCurrent(CUcontext handle) {
  return forward_handle(__func__, [&] {
    if (handle == nullptr) return CUDA_ERROR_INVALID_VALUE;
    DriverContext* context = contexts().find(handle);
    if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    DriverContexts::stack().push_back(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxPopCurrent(CUcontext* handle) {
  return forward_handle(__func__, [&] {
    if (DriverContexts::current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (handle != nullptr) *handle = handle_of(DriverContexts::current());
    DriverContexts::stack().pop_back();
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return forward_handle(__func__, [&] {
    DriverContext* context = contexts().find(handle);
    if (handle != nullptr && context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    DriverContexts::set_current(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return forward_handle(__func__, [&] { return answer(handle, handle_of(DriverContexts::current())); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  return ask_context(__func__, or_current(handle), device, [](const DriverContext&) { return 0; });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxGetFlags(unsigned* flags) {
  return ask_context(__func__, DriverContexts::current(), flags, [](const DriverContext& context) {
    return context.flags | (&context == contexts().primary() ? DriverContext::kMapsHost : 0);
  });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return context_api(__func__, DriverContexts::current(),
                     [&](ApiCall&, DriverContext& context) { return context.set_flags(flags); });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return context_api(__func__, or_current(handle), [&](ApiCall& call, DriverContext& context) {
    auto healthy = call.check_healthy();
    return healthy ? give(id, context.id) : healthy;
  });
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  return context_api(__func__, or_current(handle),
                     [&](ApiCall&, DriverContext&) { return give(version, kApiVersion); });
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return context_api(__func__, or_current(handle), [](ApiCall& call, DriverContext& context) {
    auto allowed = call.device().captures().check_none_active();
    return allowed ? call.device().synchronize(context) : allowed;
  });
}

CUresult cuCtxRecordEvent(CUcontext handle, CUevent later) {
  return context_event_api(
      __func__, handle, later, [](Device& device, DriverContext& context, Event& event) -> ApiResult<> {
        if (event.context() != &context) return Failure{Status::InvalidHandle};
        device.captures().forget(event);
        event.set_last_record(device.submit_after_all(context, make_operation(Work::Brief, nullptr)));
        return {};
      });
}

CUresult cuCtxWaitEvent(CUcontext handle, CUevent earlier) {
  return context_event_api(
      __func__, handle, earlier, [](Device& device, DriverContext& context, Event& event) {
        const OperationRef gate = make_operation(Work::Brief, nullptr);
        gate->after.push_back(event.last_record());
        device.scheduler().submit(*device.make_stream(context, Stream::Kind::NonBlocking), gate);
        device.scheduler().hold_back(&context, gate);
        return ApiResult<>{};
      });
}

// Contexts on one device see each other's memory anyway, and are no peers.
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return context_api(__func__, or_current(peer),
                     [](ApiCall&, DriverContext&) { return Failure{Status::PeerAccessUnsupported}; });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return context_api(__func__, or_current(peer),
                     [](ApiCall&, DriverContext&) { return Failure{Status::PeerAccessNotEnabled}; });
}
