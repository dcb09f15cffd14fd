// The calls of virtual memory management.
#include <mutex>
#include <span>

#include "runtime/driver/address_ranges.h"

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

std::mutex ranges_mutex;
AddressRanges ranges;

CUresult ranges_api(const char* name, const auto& body) {
  return driver_api(name, Needs::Initialization, [&](ApiCall& call) -> Outcome<> {
    const std::lock_guard lock(ranges_mutex);
    return body(call);
  });
}

template <class T, class Value>
Outcome<> give_result(T* out, const Outcome<Value>& result) {
  if (!result) return result.error();
  return give(out, *result);
}

Outcome<> check(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return check_device(location.id);
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return invalid_value();
  return unsupported("virtual memory that the host holds or can touch is not supported");
}

Outcome<> check(const CUmemAllocationProp* properties) {
  if (properties == nullptr || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED) return invalid_value();
  return check(properties->location);
}

}  // namespace

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (start == nullptr || flags != 0) return invalid_value();
    return give_result(start, ranges.reserve(bytes, alignment, wanted));
  });
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
  return ranges_api(__func__, [&](ApiCall&) { return ranges.unreserve(start, bytes); });
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags which) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (properties == nullptr || which > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED) return invalid_value();
    return give(bytes, kGranuleBytes);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (handle == nullptr || flags != 0) return invalid_value();
    if (auto valid = check(properties); !valid) return valid;
    return give_result(handle, ranges.create(bytes, *properties));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return ranges_api(__func__, [&](ApiCall&) { return ranges.release(handle); });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (handle == nullptr) return invalid_value();
    return give_result(handle, ranges.retain(raw(address_of(address))));
  });
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp* properties,
                                                CUmemGenericAllocationHandle handle) {
  return ranges_api(__func__, [&](ApiCall&) { return give_result(properties, ranges.properties(handle)); });
}

CUresult cuMemMap(CUdeviceptr start, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (flags != 0) return invalid_value();
    if (offset != 0) return Failure{Status::NotSupported};  // by a device
    return ranges.map(start, bytes, handle);
  });
}

CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  return ranges_api(__func__, [&](ApiCall& call) { return ranges.unmap(call, start, bytes); });
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* grants, size_t count) {
  return ranges_api(__func__, [&](ApiCall& call) -> Outcome<> {
    if (grants == nullptr || count == 0) return invalid_value();
    for (const CUmemAccessDesc& grant : std::span(grants, count)) {
      if (auto valid = check(grant.location); !valid) return valid;
    }
    return ranges.set_access(call, start, bytes, grants[count - 1].flags);
  });
}

CUresult cuMemGetAccess(unsigned long long* access, const CUmemLocation* location, CUdeviceptr address) {
  return ranges_api(__func__, [&](ApiCall&) -> Outcome<> {
    if (location == nullptr) return invalid_value();
    if (auto valid = check(*location); !valid) return valid;
    return give_result(access, ranges.access_at(address));
  });
}
