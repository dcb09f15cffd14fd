// The calls of virtual memory management.
#include "runtime/driver/address_ranges.h"

#include <mutex>
#include <span>

using namespace ptxemu;
using namespace ptxemu::runtime;
using namespace ptxemu::runtime::driver;

namespace {

std::mutex ranges_mutex;
AddressRanges ranges;

CUresult ranges_api(ApiName name, const auto& body) {
  return device_wide_api(name, [&](ApiCall& call) {
    const std::lock_guard lock(ranges_mutex);
    ApiResult<> outcome = body(call);
    call.allocator().set_aside(ranges.unpublished_bytes());
    return outcome;
  });
}

ApiResult<> check(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return check_device(location.id);
  if (location.type == CU_MEM_LOCATION_TYPE_INVALID) return invalid_value();
  return unsupported("virtual memory that the host holds or can touch is not supported");
}

ApiResult<> check(const CUmemAllocationProp* properties) {
  if (properties == nullptr || properties->type != CU_MEM_ALLOCATION_TYPE_PINNED) return invalid_value();
  return check(properties->location);
}

// Device memory cannot be opened to the host.
ApiResult<> check_grantee(const CUmemLocation& location) {
  if (location.type == CU_MEM_LOCATION_TYPE_DEVICE) return require(location.id == 0);
  return Failure{location.type == CU_MEM_LOCATION_TYPE_INVALID ? Status::InvalidValue : Status::NotSupported};
}

}  // namespace

std::optional<VirtualPlace> driver::find_virtual_place(uint64_t address) {
  const std::lock_guard lock(ranges_mutex);
  return ranges.place_of(address);
}

CUresult cuMemAddressReserve(CUdeviceptr* start, size_t bytes, size_t alignment, CUdeviceptr wanted,
                             unsigned long long flags) {
  return ranges_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (start == nullptr || flags != 0) return invalid_value();
    return give_result(start, ranges.reserve(bytes, alignment, wanted));
  });
}

CUresult cuMemAddressFree(CUdeviceptr start, size_t bytes) {
  return ranges_api(moves_or_frees(__func__), [&](ApiCall&) { return ranges.unreserve(start, bytes); });
}

CUresult cuMemGetAllocationGranularity(size_t* bytes, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags which) {
  return ranges_api(__func__, [&](ApiCall&) -> ApiResult<> {
    if (properties == nullptr || which > CU_MEM_ALLOC_GRANULARITY_RECOMMENDED) return invalid_value();
    return give(bytes, kGranuleBytes);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return ranges_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || flags != 0) return invalid_value();
    if (auto valid = check(properties); !valid) return valid;
    return give_result(handle, ranges.create(call, bytes, *properties));
  });
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return ranges_api(moves_or_frees(__func__), [&](ApiCall&) { return ranges.release(handle); });
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return ranges_api(__func__, [&](ApiCall&) -> ApiResult<> {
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
  return ranges_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (flags != 0) return invalid_value();
    if (offset != 0) return Failure{Status::NotSupported};  // by a device
    return ranges.map(call, start, bytes, handle);
  });
}

CUresult cuMemUnmap(CUdeviceptr start, size_t bytes) {
  return ranges_api(moves_or_frees(__func__),
                    [&](ApiCall& call) { return ranges.unmap(call, start, bytes); });
}

CUresult cuMemSetAccess(CUdeviceptr start, size_t bytes, const CUmemAccessDesc* grants, size_t count) {
  return ranges_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (grants == nullptr || count == 0) return invalid_value();
    for (const CUmemAccessDesc& grant : std::span(grants, count)) {
      if (auto valid = check_grantee(grant.location); !valid) return valid;
    }
    for (const Protection protection : {Protection::Open, Protection::ReadOnly, Protection::Closed}) {
      if (access_of(protection) == grants[count - 1].flags)
        return ranges.protect(call, start, bytes, protection);
    }
    return invalid_value();
  });
}

CUresult cuMemGetAccess(unsigned long long* access, const CUmemLocation* location, CUdeviceptr address) {
  return ranges_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (location == nullptr || access == nullptr) return invalid_value();
    if (auto valid = check(*location); !valid) return valid;
    const DeviceMemory::Mapping whole = call.memory().map_whole(address);
    *access = access_of(whole ? whole.protection_of(address, 1) : Protection::Closed);
    return require(whole.allocation != nullptr);
  });
}
