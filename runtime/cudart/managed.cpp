// Advice on managed memory. That never moves here, so advice is only checked, and kept for the program to
// read.
#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <span>

#include "runtime/cudart/api.h"
#include "support/bits.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr uint64_t kPageBytes = 4096;

enum class Home : uint8_t { Nowhere, Device, Host, HostNode };

struct PageAdvice {
  bool read_mostly = false;
  Home preferred = Home::Nowhere;
  Home prefetched = Home::Nowhere;
  bool accessed_by_device = false;
  bool accessed_by_host = false;
};
using Range = std::span<PageAdvice>;

std::mutex advice_mutex;
std::map<std::weak_ptr<const Allocation>, std::vector<PageAdvice>, std::owner_less<>> advice;

// Gives `body` the pages of a range of managed memory.
cudaError_t range_api(ApiName name, const void* pointer, size_t bytes, const auto& body) {
  return device_api(name, [&](ApiCall& call) -> ApiResult<> {
    const AllocationRef allocation = call.memory().find(address_of(pointer));
    if (!allocation || allocation->kind != MemoryKind::Managed || bytes == 0 ||
        !object_of(allocation).holds(raw(address_of(pointer)), bytes)) {
      return invalid_value();
    }
    const std::lock_guard lock(advice_mutex);
    if (!advice.contains(allocation))
      std::erase_if(advice, [](const auto& entry) { return entry.first.expired(); });
    std::vector<PageAdvice>& pages = advice[allocation];
    pages.resize(align_up(allocation->bytes, kPageBytes) / kPageBytes);
    const uint64_t offset = raw(address_of(pointer)) - raw(allocation->start);
    return body(call, Range(&pages[offset / kPageBytes], &pages[(offset + bytes - 1) / kPageBytes] + 1));
  });
}

ApiResult<Home> home_of(const cudaMemLocation& location) {
  switch (location.type) {
    case cudaMemLocationTypeDevice:
      return location.id == 0 ? ApiResult<Home>(Home::Device) : Failure{Status::InvalidDevice};
    case cudaMemLocationTypeHost: return Home::Host;
    case cudaMemLocationTypeHostNuma:
      return location.id == 0 ? ApiResult<Home>(Home::HostNode) : invalid_value();
    case cudaMemLocationTypeHostNumaCurrent: return Home::HostNode;
    default: return invalid_value();
  }
}

template <class T>
ApiResult<> set_all(Range pages, T PageAdvice::*field, T value) {
  for (PageAdvice& page : pages) page.*field = value;
  return {};
}

// The value that all the pages agree on, or else the default.
template <class T>
T common(Range pages, T PageAdvice::*field) {
  const bool agree =
      std::ranges::all_of(pages, [&](const PageAdvice& page) { return page.*field == pages[0].*field; });
  return agree ? pages[0].*field : T{};
}

ApiResult<> read_attribute(Range pages, cudaMemRangeAttribute attribute, void* data, size_t bytes) {
  if (data == nullptr || bytes == 0 || bytes % sizeof(int) != 0) return invalid_value();
  const std::span values(static_cast<int*>(data), bytes / sizeof(int));
  if (attribute == cudaMemRangeAttributeAccessedBy) {
    std::vector<int> devices;
    if (common(pages, &PageAdvice::accessed_by_host)) devices.push_back(cudaCpuDeviceId);
    if (common(pages, &PageAdvice::accessed_by_device)) devices.push_back(0);
    devices.resize(values.size(), cudaInvalidDeviceId);
    std::ranges::copy(devices, values.begin());
    return {};
  }
  if (values.size() != 1) return invalid_value();
  // By Home.
  constexpr std::array<int, 4> kDevice{cudaInvalidDeviceId, 0, cudaCpuDeviceId, cudaCpuDeviceId};
  constexpr std::array<int, 4> kId{cudaInvalidDeviceId, 0, cudaCpuDeviceId, 0};
  const auto preferred = static_cast<int>(common(pages, &PageAdvice::preferred));
  const auto prefetched = static_cast<int>(common(pages, &PageAdvice::prefetched));
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly:
      return give(values.data(), common(pages, &PageAdvice::read_mostly) ? 1 : 0);
    case cudaMemRangeAttributePreferredLocation: return give(values.data(), kDevice[preferred]);
    case cudaMemRangeAttributePreferredLocationType: return give(values.data(), preferred);
    case cudaMemRangeAttributePreferredLocationId: return give(values.data(), kId[preferred]);
    case cudaMemRangeAttributeLastPrefetchLocation: return give(values.data(), kDevice[prefetched]);
    case cudaMemRangeAttributeLastPrefetchLocationType: return give(values.data(), prefetched);
    case cudaMemRangeAttributeLastPrefetchLocationId: return give(values.data(), kId[prefetched]);
    default: return invalid_value();
  }
}

}  // namespace

cudaError_t cudaMemAdvise(const void* pointer, size_t bytes, cudaMemoryAdvise kind,
                          cudaMemLocation location) {
  return range_api(__func__, pointer, bytes, [&](ApiCall& call, Range pages) -> ApiResult<> {
    if (auto allowed = call.device().captures().check_unsafe_call(); !allowed) return allowed;
    if (kind == cudaMemAdviseSetReadMostly || kind == cudaMemAdviseUnsetReadMostly)
      return set_all(pages, &PageAdvice::read_mostly, kind == cudaMemAdviseSetReadMostly);
    if (kind == cudaMemAdviseUnsetPreferredLocation)
      return set_all(pages, &PageAdvice::preferred, Home::Nowhere);
    const auto home = home_of(location);
    if (!home) return invalid_value();
    if (kind == cudaMemAdviseSetPreferredLocation) return set_all(pages, &PageAdvice::preferred, *home);
    if (kind != cudaMemAdviseSetAccessedBy && kind != cudaMemAdviseUnsetAccessedBy) return invalid_value();
    return set_all(pages,
                   *home == Home::Device ? &PageAdvice::accessed_by_device : &PageAdvice::accessed_by_host,
                   kind == cudaMemAdviseSetAccessedBy);
  });
}

cudaError_t cudaMemPrefetchAsync(const void* pointer, size_t bytes, cudaMemLocation location, unsigned flags,
                                 cudaStream_t handle) {
  return range_api(__func__, pointer, bytes, [&](ApiCall& call, Range pages) -> ApiResult<> {
    const auto stream = call.stream(handle);
    if (!stream) return stream.error();
    const auto home = home_of(location);
    if (!home) return home.error();
    if (flags != 0) return invalid_value();
    if (auto allowed = call.device().captures().check_not_capturing(**stream); !allowed) return allowed;
    return set_all(pages, &PageAdvice::prefetched, *home);
  });
}

cudaError_t cudaMemRangeGetAttribute(void* data, size_t data_bytes, cudaMemRangeAttribute attribute,
                                     const void* pointer, size_t bytes) {
  return cudaMemRangeGetAttributes(&data, &data_bytes, &attribute, 1, pointer, bytes);
}

cudaError_t cudaMemRangeGetAttributes(void** data, size_t* sizes, cudaMemRangeAttribute* attributes,
                                      size_t count, const void* pointer, size_t bytes) {
  return range_api(__func__, pointer, bytes, [&](ApiCall&, Range pages) {
    ApiResult<> outcome = require(data != nullptr && sizes != nullptr && attributes != nullptr);
    for (size_t i = 0; i < count && outcome; ++i)
      outcome = read_attribute(pages, attributes[i], data[i], sizes[i]);
    return outcome;
  });
}

// An H100 lets the host touch managed memory at any time, so whom it is attached to makes no difference.
cudaError_t cudaStreamAttachMemAsync(cudaStream_t handle, void* pointer, size_t bytes, unsigned flags) {
  return stream_api(__func__, handle, [&](ApiCall& call, Stream& stream) -> ApiResult<> {
    const AllocationRef allocation = call.memory().find(address_of(pointer));
    const bool is_whole = allocation && allocation->kind == MemoryKind::Managed &&
                          allocation->start == address_of(pointer) &&
                          (bytes == 0 || bytes == allocation->bytes);
    const bool is_valid = flags == cudaMemAttachGlobal || flags == cudaMemAttachHost ||
                          (flags == cudaMemAttachSingle && stream.kind != Stream::Kind::Legacy);
    if (!is_whole || !is_valid) return invalid_value();
    auto allowed = call.device().captures().check_not_capturing(stream);
    return allowed ? call.device().captures().check_unsafe_call() : allowed;
  });
}
