// Choosing the device. There is one.
#include "runtime/cudart/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr int kCudaVersion = 13000;

ApiResult<> refuse_peer(int peer, Status status) {
  if (&ApiCall::context() != DriverContexts::get().primary()) return Failure{Status::IncompatibleContext};
  return Failure{peer == 0 ? status : Status::InvalidDevice};
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return run_api(__func__, ApiCall::Needs::Runtime, [&](ApiCall&) { return give(count, 1); });
}

cudaError_t cudaGetDevice(int* device) {
  return api(__func__, [&](ApiCall&) { return give(device, 0); });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* wanted) {
  return run_api(__func__, ApiCall::Needs::Runtime,
                 [&](ApiCall&) { return wanted != nullptr ? give(device, 0) : invalid_value(); });
}

cudaError_t cudaSetValidDevices(int* devices, int count) {
  return api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (count < 0 || count > 1 || (count == 1 && devices == nullptr)) return invalid_value();
    return check_device(count == 0 ? 0 : devices[0]);
  });
}

cudaError_t cudaDriverGetVersion(int* version) {
  ApiCall::touch_runtime();
  return cudaRuntimeGetVersion(version);
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return run_api(__func__, ApiCall::Needs::Nothing, [&](ApiCall&) { return give(version, kCudaVersion); });
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  return api(__func__, [&](ApiCall&) {
    return device == 0 && peer == 0 ? give(can_access, 0) : Failure{Status::InvalidDevice};
  });
}

cudaError_t cudaDeviceGetP2PAttribute(int*, cudaDeviceP2PAttr, int, int) {
  return api(__func__, [](ApiCall&) { return Failure{Status::InvalidDevice}; });
}

cudaError_t cudaDeviceGetP2PAtomicCapabilities(unsigned*, const cudaAtomicOperation*, unsigned, int, int) {
  return api(__func__, [](ApiCall&) { return Failure{Status::InvalidDevice}; });
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned) {
  return device_api(__func__, [&](ApiCall&) { return refuse_peer(peer, Status::PeerAccessUnsupported); });
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  return device_api(__func__,
                    unsafe([&](ApiCall&) { return refuse_peer(peer, Status::PeerAccessNotEnabled); }));
}

// There is no profiler to tell; a device without one succeeds too.
PTXEMU_EXPORT cudaError_t cudaProfilerStart() { return cudaSuccess; }
PTXEMU_EXPORT cudaError_t cudaProfilerStop() { return cudaSuccess; }
