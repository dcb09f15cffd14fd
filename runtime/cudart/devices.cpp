// Choosing the device, and its settings. There is one.
#include <array>
#include <mutex>
#include <optional>

#include "emulator/machine/device_heap.h"
#include "runtime/core/h100.h"
#include "runtime/core/session.h"
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr int kCudaVersion = 13000;

// Kept for the program to read back. Only the heap's size changes what the emulator does.
struct Settings {
  unsigned flags = cudaDeviceMapHost;
  cudaFuncCache cache = cudaFuncCachePreferNone;
  // By cudaLimit. Nothing stands for one that sm_90 lacks.
  std::array<std::optional<size_t>, 7> limits{1024, 8'650'752, 8 << 20, std::nullopt, 2048, 64, 0};
};

std::mutex settings_mutex;
Settings settings;

cudaError_t settings_api(const char* name, const auto& body) {
  return api(name, [&](ApiCall&) -> Outcome<> {
    const std::lock_guard lock(settings_mutex);
    return body();
  });
}

cudaError_t limit_api(const char* name, cudaLimit limit, const auto& body) {
  return settings_api(name, [&]() -> Outcome<> {
    if (static_cast<size_t>(limit) >= settings.limits.size()) return invalid_value();
    if (!settings.limits[limit]) return Failure{Status::UnsupportedLimit};
    return body(*settings.limits[limit]);
  });
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return api(__func__, [&](ApiCall&) { return give(count, 1); });
}

cudaError_t cudaGetDevice(int* device) {
  return api(__func__, [&](ApiCall&) { return give(device, 0); });
}

cudaError_t cudaSetDevice(int device) {
  return api(__func__, [&](ApiCall&) { return check_device(device); });
}

cudaError_t cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  if (device != 0 || (flags & cudaInitDeviceFlagsAreValid) == 0) return cudaSetDevice(device);
  return cudaSetDeviceFlags(device_flags);
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return api(__func__, [&](ApiCall&) { return wanted != nullptr ? give(device, 0) : invalid_value(); });
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return api(__func__, [&](ApiCall&) -> Outcome<> {
    if (count < 0 || count > 1 || (count == 1 && devices == nullptr)) return invalid_value();
    return check_device(count == 0 ? 0 : devices[0]);
  });
}

cudaError_t cudaDriverGetVersion(int* version) {
  return api(__func__, [&](ApiCall&) { return give(version, kCudaVersion); });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return api(__func__, [&](ApiCall&) { return give(version, kCudaVersion); });
}

cudaError_t cudaDeviceSynchronize() {
  return device_api(__func__, [](ApiCall& call) {
    auto allowed = call.device().captures().check_none_active();
    return allowed ? call.device().synchronize() : allowed;
  });
}

cudaError_t cudaDeviceReset() {
  return run_api(__func__, ApiCall::Needs::Device, [](ApiCall& call) -> Outcome<> {
    Session::get().reset_device(call.record());
    call.memory().heap().reset(call.record());
    ThreadState::get().last_error = Status::Success;
    const std::lock_guard lock(settings_mutex);
    settings = {};
    return {};
  });
}

cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return settings_api(__func__, [&]() -> Outcome<> {
    if ((flags & ~cudaDeviceMask) != 0) return invalid_value();
    return give(&settings.flags, flags | cudaDeviceMapHost);
  });
}

cudaError_t cudaGetDeviceFlags(unsigned* flags) {
  return settings_api(__func__, [&] { return give(flags, settings.flags); });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache cache) {
  return settings_api(__func__, [&] {
    return cache <= cudaFuncCachePreferEqual ? give(&settings.cache, cache) : invalid_value();
  });
}

cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* cache) {
  return settings_api(__func__, [&] { return give(cache, settings.cache); });
}

// An H100's banks are always four bytes wide.
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig config) {
  return api(__func__, [&](ApiCall&) { return require(config <= cudaSharedMemBankSizeEightByte); });
}

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* config) {
  return api(__func__, [&](ApiCall&) { return give(config, cudaSharedMemBankSizeFourByte); });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  if (limit == cudaLimitMallocHeapSize) {
    const cudaError_t error = device_api(__func__, [&](ApiCall& call) {
      call.device().scheduler().settle();
      return require(call.memory().heap().set_limit(value, call.record()));
    });
    if (error != cudaSuccess) return error;
  }
  if (limit == cudaLimitStackSize) {
    return device_api(__func__, [&](ApiCall& call) -> Outcome<> {
      call.device().set_stack_limit_bytes(value);
      return {};
    });
  }
  return limit_api(__func__, limit, [&](size_t& setting) { return give(&setting, value); });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  if (limit == cudaLimitStackSize)
    return device_api(__func__,
                      [&](ApiCall& call) { return give(value, call.device().stack_limit_bytes()); });
  return limit_api(__func__, limit, [&](const size_t& setting) { return give(value, setting); });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = h100::kGreatestStreamPriority;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return api(__func__, [&](ApiCall&) {
    return device == 0 && peer == 0 ? give(can_access, 0) : Failure{Status::InvalidDevice};
  });
}

cudaError_t cudaDeviceGetP2PAttribute(int*, cudaDeviceP2PAttr, int, int) {
  return api(__func__, [](ApiCall&) { return Failure{Status::InvalidDevice}; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  return api(__func__, [&](ApiCall&) {
    return Failure{peer == 0 ? Status::PeerAccessUnsupported : Status::InvalidDevice};
  });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return api(__func__, [&](ApiCall&) {
    return Failure{peer == 0 ? Status::PeerAccessNotEnabled : Status::InvalidDevice};
  });
}

// There is no cache to reset, and no profiler to tell; a device without one succeeds too.
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
PTXEMU_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
PTXEMU_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
