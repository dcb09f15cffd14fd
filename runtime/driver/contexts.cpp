// Contexts, and the streams and events that belong to them.
#include "runtime/core/driver_contexts.h"
#include "runtime/driver/api.h"

using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

constexpr unsigned kApiVersion = 3020;  // when contexts last changed

DriverContexts& contexts() { return DriverContexts::get(); }

CUcontext handle_of(DriverContext* context) { return reinterpret_cast<CUcontext>(context); }

bool are_valid(unsigned flags) {
  const unsigned schedule = flags & CU_CTX_SCHED_MASK;
  return (flags & ~CU_CTX_FLAGS_MASK) == 0 && (schedule & (schedule - 1)) == 0;
}

// A null handle means the current context.
CUresult context_api(const char* name, CUcontext handle, const auto& body) {
  return forward(name, handle == nullptr ? Needs::Context : Needs::Initialization, [&]() -> int {
    DriverContext* context = handle == nullptr ? DriverContexts::current() : contexts().find(handle);
    if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    if (!contexts().is_active(context)) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return body(*context);
  });
}

CUresult primary_api(const char* name, CUdevice device, const auto& body) {
  return forward_handle(name, [&]() -> int {
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    return body(*contexts().primary());
  });
}

// The last one to go takes with it whatever the runtime made, and a sticky error.
void clean_up_after(const DriverContext& context) {
  cudaDeviceSynchronize();
  contexts().release_objects(&context);
  if (!contexts().any_is_active()) cudaDeviceReset();
}

void leave(const DriverContext& context) {
  if (DriverContexts::current() == &context) DriverContexts::stack().pop_back();
}

// Makes `later` wait for all that the device has been given so far.
cudaError_t wait_for_device(CUevent later) {
  const cudaError_t error = cudaDeviceSynchronize();
  return error != cudaSuccess ? error : cudaEventRecord(later, cudaStreamLegacy);
}

template <class Handle, cudaError_t (*destroy)(Handle)>
cudaError_t adopt(cudaError_t creation, const Handle* handle) {
  if (creation == cudaSuccess)
    contexts().adopt(*handle, [](void* object) { destroy(static_cast<Handle>(object)); });
  return creation;
}

}  // namespace

CUresult cuInit(unsigned flags) {
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  contexts().initialize();
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  return forward_handle(__func__, [&]() -> int {
    if (handle == nullptr || !are_valid(flags)) return CUDA_ERROR_INVALID_VALUE;
    if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
    if (parameters != nullptr && parameters->numExecAffinityParams > 0)
      return CUDA_ERROR_UNSUPPORTED_EXEC_AFFINITY;
    if (parameters != nullptr && parameters->cigParams != nullptr) return CUDA_ERROR_NOT_SUPPORTED;
    DriverContexts::stack().push_back(contexts().create(flags));
    return answer(handle, handle_of(DriverContexts::current()));
  });
}

CUresult cuCtxDestroy(CUcontext handle) {
  if (handle == nullptr) return forward_handle(__func__, [] { return CUDA_ERROR_INVALID_VALUE; });
  return context_api(__func__, handle, [](DriverContext& context) {
    if (&context == contexts().primary()) return CUDA_ERROR_INVALID_CONTEXT;
    contexts().deactivate(&context);
    clean_up_after(context);
    leave(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxAttach(CUcontext* handle, unsigned flags) {
  return context_api(__func__, nullptr, [&](DriverContext& context) {
    if (handle == nullptr || flags != 0) return cudaErrorInvalidValue;
    contexts().retain(&context);
    return answer(handle, handle_of(&context));
  });
}

CUresult cuCtxDetach(CUcontext handle) {
  return context_api(__func__, handle, [](DriverContext& context) {
    if (!contexts().drop(&context)) return CUDA_SUCCESS;
    clean_up_after(context);
    leave(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* handle, CUdevice device) {
  return primary_api(__func__, device, [&](DriverContext& primary) {
    if (handle != nullptr) contexts().retain(&primary);
    return answer(handle, handle_of(&primary));
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return primary_api(__func__, device, [](DriverContext& primary) {
    if (!contexts().is_active(&primary)) return CUDA_ERROR_INVALID_CONTEXT;
    if (contexts().drop(&primary)) clean_up_after(primary);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  return primary_api(__func__, device, [](DriverContext& primary) {
    contexts().deactivate(&primary);
    clean_up_after(primary);
    return CUDA_SUCCESS;
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  return primary_api(__func__, device, [&](DriverContext& primary) {
    return are_valid(flags) ? answer(&primary.flags, flags) : cudaErrorInvalidValue;
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return primary_api(__func__, device, [&](DriverContext& primary) {
    if (flags != nullptr) *flags = primary.flags;
    return answer(is_active, contexts().is_active(&primary));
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
    std::vector<DriverContext*>& stack = DriverContexts::stack();
    if (!stack.empty()) stack.pop_back();
    if (context != nullptr) stack.push_back(context);
    return CUDA_SUCCESS;
  });
}

CUresult cuCtxGetCurrent(CUcontext* handle) {
  return forward_handle(__func__, [&] { return answer(handle, handle_of(DriverContexts::current())); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  return context_api(__func__, handle, [&](DriverContext&) { return answer(device, 0); });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxGetFlags(unsigned* flags) {
  return context_api(__func__, nullptr, [&](DriverContext& context) { return answer(flags, context.flags); });
}

CUresult cuCtxSetFlags(unsigned flags) {
  return context_api(__func__, nullptr, [&](DriverContext& context) {
    return are_valid(flags) ? answer(&context.flags, flags) : cudaErrorInvalidValue;
  });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long* id) {
  return context_api(__func__, handle, [&](DriverContext& context) { return answer(id, context.id); });
}

CUresult cuCtxGetApiVersion(CUcontext handle, unsigned* version) {
  return context_api(__func__, handle, [&](DriverContext&) { return answer(version, kApiVersion); });
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return context_api(__func__, handle, [](DriverContext&) { return cudaDeviceSynchronize(); });
}

CUresult cuCtxRecordEvent(CUcontext handle, CUevent event) {
  return context_api(__func__, handle, [&](DriverContext&) { return wait_for_device(event); });
}

CUresult cuCtxWaitEvent(CUcontext handle, CUevent event) {
  return context_api(__func__, handle, [&](DriverContext&) { return cudaEventSynchronize(event); });
}

// Contexts on one device see each other's memory anyway, and are no peers.
CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned) {
  return context_api(__func__, peer, [](DriverContext&) { return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED; });
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return context_api(__func__, peer, [](DriverContext&) { return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED; });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return forward(__func__, [&] {
    return adopt<CUstream, cudaStreamDestroy>(cudaStreamCreateWithPriority(stream, flags, priority), stream);
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return forward(__func__, [&] { return cuStreamCreateWithPriority(stream, flags, 0); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return forward_handle(__func__, [&] {
    contexts().disown(stream);
    return cudaStreamDestroy(stream);
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* handle) {
  return forward(__func__, stream, [&] {
    unsigned flags = 0;
    if (const cudaError_t error = cudaStreamGetFlags(stream, &flags); error != cudaSuccess) return error;
    return answer(
        handle, handle_of(is_default_stream(stream) ? DriverContexts::current() : contexts().owner(stream)));
  });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* handle, CUgreenCtx* green) {
  if (green != nullptr) *green = nullptr;
  CUcontext unwanted = nullptr;
  return cuStreamGetCtx(stream, handle != nullptr ? handle : &unwanted);
}

CUresult cuStreamGetGreenCtx(CUstream stream, CUgreenCtx* green) {
  return cuStreamGetCtx_v2(stream, nullptr, green);
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data, unsigned flags) {
  return forward(__func__, stream, [&] {
    return cudaStreamAddCallback(stream, reinterpret_cast<cudaStreamCallback_t>(callback), data, flags);
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return forward(__func__, [&] {
    return adopt<CUevent, cudaEventDestroy>(cudaEventCreateWithFlags(event, flags), event);
  });
}

CUresult cuEventDestroy(CUevent event) {
  return forward_handle(__func__, [&] {
    contexts().disown(event);
    return cudaEventDestroy(event);
  });
}
