// The current context's life, flags and limits.
#include "emulator/machine/memory/device_heap.h"
#include "runtime/core/environment.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// Does what a new limit takes, besides being remembered.
ApiResult<> apply_limit(ApiCall& call, Limit limit, uint64_t value) {
  switch (limit) {
    case Limit::StackBytes:
      if (value * visible_gpu().resident_threads() > call.allocator().free_bytes())
        return Failure{Status::OutOfMemory};
      [[fallthrough]];
    case Limit::PersistingL2Bytes: return call.device().synchronize(ApiCall::context());
    case Limit::HeapBytes:
      call.device().scheduler().settle();
      return require(call.memory().heap().set_limit(value, call.record()));
    default: return {};
  }
}

}  // namespace

cudaError_t cudaSetDevice(int device) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (auto exists = check_device(device); !exists) return exists;
    if (auto active = call.activate_primary(); !active) return active;
    DriverContexts::set_current(DriverContexts::get().primary());
    return {};
  });
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  return api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (auto exists = check_device(device); !exists) return exists;
    if (auto active = call.activate_primary(); !active) return active;
    if ((flags & cudaInitDeviceFlagsAreValid) == 0) return {};
    return DriverContexts::get().primary()->set_flags(device_flags);
  });
}

cudaError_t cudaDeviceSynchronize() {
  return device_api(__func__, [](ApiCall& call) {
    auto allowed = call.device().captures().check_none_active();
    return allowed ? call.device().synchronize(ApiCall::context()) : allowed;
  });
}

// It leaves alone a context that the driver API has made current.
cudaError_t cudaDeviceReset() {
  return api(__func__, [](ApiCall& call) -> ApiResult<> {
    DriverContext& context = ApiCall::context();
    if (&context != DriverContexts::get().primary() || !context.is_active) return {};
    DriverContexts::deactivate(&context);
    call.clean_up_after(context);
    return {};
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return run_api(__func__, ApiCall::Needs::Device,
                 [&](ApiCall&) { return ApiCall::context().set_flags(flags); });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return api(__func__, [&](ApiCall&) { return give(flags, ApiCall::context().flags | cudaDeviceMapHost); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return device_api(__func__, unsafe([&](ApiCall&) -> ApiResult<> {
                      if (cache > cudaFuncCachePreferEqual) return invalid_value();
                      ApiCall::context().cache_preference = cache;
                      return {};
                    }));
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return device_api(__func__, [&](ApiCall&) {
    return give(cache, static_cast<cudaFuncCache>(ApiCall::context().cache_preference.load()));
  });
}

// An H100's banks are always four bytes wide.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return device_api(__func__, [&](ApiCall&) { return require(config <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return device_api(__func__, [&](ApiCall&) { return give(config, cudaSharedMemBankSizeFourByte); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit which, size_t value) {
  return device_api(__func__, unsafe([&](ApiCall& call) -> ApiResult<> {
                      const auto limit = static_cast<Limit>(which);
                      const auto settled = ApiCall::context().limits.settle(limit, value);
                      if (!settled) return settled.error();
                      if (auto applied = apply_limit(call, limit, *settled); !applied) return applied;
                      ApiCall::context().limits.set(limit, *settled);
                      return {};
                    }));
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit which) {
  return device_api(__func__, [&](ApiCall&) {
    return give_result(value, ApiCall::context().limits.get(static_cast<Limit>(which)));
  });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return device_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = visible_gpu().greatest_stream_priority;
    return {};
  });
}

// There is no cache to reset. Like a call of the driver's, it makes no context.
cudaError_t cudaCtxResetPersistingL2Cache() {
  return api(__func__, [](ApiCall& call) -> ApiResult<> {
    const DriverContext* context = DriverContexts::current();
    if (context == nullptr) return Failure{Status::InvalidContext};
    if (!context->is_active) return Failure{Status::ContextIsDestroyed};
    return call.check_healthy();
  });
}
