// NVML, enough to count and describe the device. It does not start CUDA, since programs ask it before they
// fork. Not every toolkit has its header.
#include <fmt/ranges.h>

#include <atomic>
#include <span>

#include "runtime/core/environment.h"
#include "runtime/libraries/call.h"

// NOLINTBEGIN(readability-identifier-naming): the names are NVIDIA's
namespace ptxemu::libraries {
namespace {

enum NvmlStatus : int {
  kNvmlSuccess = 0,
  kUninitialized = 1,
  kInvalidArgument = 2,
  kNotSupported = 3,
  kNotFound = 6,
  kInsufficientSize = 7
};

struct NvmlDevice {};
constexpr NvmlDevice kOnlyDevice;
using Device = const NvmlDevice*;

const GpuModel& gpu() { return ptxemu_library_host()->gpu(); }

struct PciInfo {
  std::array<char, 16> short_bus_id{"0000:00:00.0"};
  unsigned domain = 0, bus = 0, device = 0;
  unsigned device_id = gpu().pci_id;
  unsigned subsystem_id = 0;
  std::array<char, 32> bus_id{"00000000:00:00.0"};
};

std::atomic<int> nvml_users = 0;

int nvml_check(Device device, const void* result) {
  if (nvml_users == 0) return kUninitialized;
  return device == &kOnlyDevice && result != nullptr ? kNvmlSuccess : kInvalidArgument;
}

template <class T>
int nvml_give(Device device, T* result, const std::type_identity_t<T>& value) {
  const int status = nvml_check(device, result);
  if (status == kNvmlSuccess) *result = value;
  return status;
}

int nvml_give(Device device, char* result, unsigned room, const std::string& text) {
  if (const int status = nvml_check(device, result); status != kNvmlSuccess) return status;
  if (text.size() >= room) return kInsufficientSize;
  std::ranges::copy_n(text.c_str(), std::ssize(text) + 1, result);
  return kNvmlSuccess;
}

int nvml_find(bool is_ours, int otherwise, Device* device) {
  return is_ours || nvml_users == 0 ? nvml_give(&kOnlyDevice, device, &kOnlyDevice) : otherwise;
}

// An emulator has no sensors, and no links.
int nvml_absent(Device device) {
  const int status = nvml_check(device, device);
  return status == kNvmlSuccess ? kNotSupported : status;
}

std::string uuid_text() {
  const auto part = [](size_t first, size_t count) {
    return fmt::format("{:02x}", fmt::join(std::span(runtime::kUuid).subspan(first, count), ""));
  };
  return fmt::format("GPU-{}-{}-{}-{}-{}", part(0, 4), part(4, 2), part(6, 2), part(8, 2), part(10, 6));
}

}  // namespace

extern "C" {

int nvmlInitWithFlags(unsigned /*flags*/) { return ++nvml_users, kNvmlSuccess; }
int nvmlInit_v2() { return nvmlInitWithFlags(0); }
int nvmlInit() { return nvmlInitWithFlags(0); }
int nvmlShutdown() { return nvml_users > 0 ? (--nvml_users, kNvmlSuccess) : kUninitialized; }

const char* nvmlErrorString(int status) {
  switch (status) {
    case kNvmlSuccess: return "Success";
    case kUninitialized: return "Uninitialized";
    case kInvalidArgument: return "Invalid Argument";
    case kNotSupported: return "Not Supported";
    case kNotFound: return "Not Found";
    case kInsufficientSize: return "Insufficient Size";
    default: return "Unknown Error";
  }
}

int nvmlSystemGetDriverVersion(char* text, unsigned room) {
  return nvml_give(&kOnlyDevice, text, room, "580.65.06");
}
int nvmlSystemGetNVMLVersion(char* text, unsigned room) {
  return nvml_give(&kOnlyDevice, text, room, "13.580.65.06");
}
int nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return nvml_give(&kOnlyDevice, version, kRuntimeVersion);
}
int nvmlSystemGetCudaDriverVersion(int* version) { return nvmlSystemGetCudaDriverVersion_v2(version); }

int nvmlDeviceGetCount_v2(unsigned* count) { return nvml_give(&kOnlyDevice, count, 1); }
int nvmlDeviceGetCount(unsigned* count) { return nvmlDeviceGetCount_v2(count); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device* device) {
  return nvml_find(index == 0, kInvalidArgument, device);
}
int nvmlDeviceGetHandleByIndex(unsigned index, Device* device) {
  return nvmlDeviceGetHandleByIndex_v2(index, device);
}
int nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  return nvml_find(uuid != nullptr && uuid == uuid_text(), kNotFound, device);
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* id, Device* device) {
  return nvml_find(id != nullptr && std::string_view(id).find_first_not_of("0:.") == std::string_view::npos,
                   kNotFound, device);
}

int nvmlDeviceGetIndex(Device device, unsigned* index) { return nvml_give(device, index, 0); }
int nvmlDeviceGetMinorNumber(Device device, unsigned* number) { return nvml_give(device, number, 0); }
int nvmlDeviceGetName(Device device, char* text, unsigned room) {
  return nvml_give(device, text, room, gpu().name);
}
int nvmlDeviceGetUUID(Device device, char* text, unsigned room) {
  return nvml_give(device, text, room, uuid_text());
}
int nvmlDeviceGetPciInfo_v3(Device device, PciInfo* info) { return nvml_give(device, info, {}); }
int nvmlDeviceGetArchitecture(Device device, unsigned* architecture) {
  return nvml_give(device, architecture, gpu().architecture / 10);
}
int nvmlDeviceGetNumGpuCores(Device device, unsigned* cores) {
  return nvml_give(device, cores, gpu().multiprocessors * gpu().cores_per_sm);
}
int nvmlDeviceGetMemoryBusWidth(Device device, unsigned* bits) {
  return nvml_give(device, bits, gpu().memory_bus_bits);
}
int nvmlDeviceGetComputeMode(Device device, unsigned* mode) { return nvml_give(device, mode, 0); }
int nvmlDeviceIsMigDeviceHandle(Device device, unsigned* is_one) { return nvml_give(device, is_one, 0); }
int nvmlDeviceGetMigMode(Device device, unsigned* current, unsigned* pending) {
  return std::max(nvml_give(device, current, 0), nvml_give(device, pending, 0));
}
int nvmlDeviceGetCudaComputeCapability(Device device, unsigned* major, unsigned* minor) {
  return std::max(nvml_give(device, major, gpu().architecture / 10),
                  nvml_give(device, minor, gpu().architecture % 10));
}

int nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned* megahertz) {
  constexpr int kMemoryClock = 2;
  if (clock > kMemoryClock) return nvml_absent(device);
  return nvml_give(device, megahertz,
                   (clock == kMemoryClock ? gpu().memory_clock_kilohertz : gpu().clock_kilohertz) / 1000);
}
int nvmlDeviceGetClockInfo(Device device, int clock, unsigned* megahertz) {
  return nvmlDeviceGetMaxClockInfo(device, clock, megahertz);
}

int nvmlDeviceGetMemoryInfo(Device device, std::array<uint64_t, 3>* total_free_used) {
  const uint64_t used = host().bytes_in_use();
  return nvml_give(device, total_free_used, {gpu().memory_bytes, gpu().memory_bytes - used, used});
}
// After its version, it has the total, and the bytes that are reserved, free and used.
int nvmlDeviceGetMemoryInfo_v2(Device device, std::array<uint64_t, 5>* info) {
  const uint64_t used = host().bytes_in_use();
  return nvml_give(
      device, info,
      {info != nullptr ? info->front() : 0, gpu().memory_bytes, 0, gpu().memory_bytes - used, used});
}

int nvmlDeviceGetFanSpeed(Device device) { return nvml_absent(device); }
int nvmlDeviceGetTemperature(Device device) { return nvml_absent(device); }
int nvmlDeviceGetPowerUsage(Device device) { return nvml_absent(device); }
int nvmlDeviceGetUtilizationRates(Device device) { return nvml_absent(device); }
int nvmlDeviceGetNvLinkState(Device device) { return nvml_absent(device); }
}

}  // namespace ptxemu::libraries
// NOLINTEND(readability-identifier-naming)
