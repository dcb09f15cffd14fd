// Virtual memory management: reserved ranges of addresses, and the physical memory that is mapped into them.
//
// Each run of adjacent, accessible mappings is one allocation, since a kernel may walk from one into the
// next. A closed one is an allocation by itself. Physical memory is a part of one anonymous file, mapped over
// the allocation's own pages. So data stays when it is unmapped, and two mappings of it are aliases.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "runtime/driver/core_call.h"

namespace ptxemu::runtime::driver {

inline constexpr uint64_t kGranuleBytes = 2 << 20;

struct Span {
  uint64_t start = 0;
  uint64_t bytes = 0;
};

struct VirtualPlace {
  Span reservation;
  Span mapping;  // empty if there is none
};

inline CUmemAccess_flags access_of(Protection protection) {
  if (protection == Protection::Closed) return CU_MEM_ACCESS_FLAGS_PROT_NONE;
  return protection == Protection::Open ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_READ;
}

// For one thread at a time.
class AddressRanges {
 public:
  ApiResult<uint64_t> reserve(uint64_t bytes, uint64_t alignment, uint64_t wanted);
  ApiResult<> unreserve(uint64_t start, uint64_t bytes);

  ApiResult<CUmemGenericAllocationHandle> create(ApiCall& call, uint64_t bytes,
                                                 const CUmemAllocationProp& properties);
  ApiResult<> release(CUmemGenericAllocationHandle handle);
  ApiResult<CUmemGenericAllocationHandle> retain(uint64_t address);
  ApiResult<CUmemAllocationProp> properties(CUmemGenericAllocationHandle handle) const;

  ApiResult<> map(ApiCall& call, uint64_t start, uint64_t bytes, CUmemGenericAllocationHandle handle);
  ApiResult<> unmap(ApiCall& call, uint64_t start, uint64_t bytes);
  ApiResult<> protect(ApiCall& call, uint64_t start, uint64_t bytes, Protection protection);

  std::optional<VirtualPlace> place_of(uint64_t address);
  // How much more physical memory there is than its allocations add up to.
  int64_t unpublished_bytes() const { return static_cast<int64_t>(physical_bytes_ - published_bytes_); }

 private:
  struct Physical;
  struct Mapping {
    uint64_t bytes = 0;
    std::shared_ptr<Physical> physical;
    Protection protection = Protection::Closed;
  };
  using Mappings = std::map<uint64_t, Mapping>;

  Mappings::iterator mapping_at(uint64_t address);
  bool is_mapped_exactly(uint64_t start, uint64_t bytes) const;
  bool is_unmapped(uint64_t start, uint64_t bytes);
  // Calls `change` on the mappings in a range, and makes anew the allocations that this affects.
  template <class Change>
  ApiResult<> rebuild(ApiCall& call, uint64_t start, uint64_t bytes, Change change);
  void withdraw(ApiCall& call, uint64_t address, uint64_t& low, uint64_t& high);
  ApiResult<> publish(ApiCall& call, Mappings::iterator first, Mappings::iterator end);

  std::map<uint64_t, uint64_t> reservations_;  // their sizes, by address
  uint64_t next_address_ = DeviceMemory::kReservableStart;
  std::map<CUmemGenericAllocationHandle, std::shared_ptr<Physical>> handles_;
  Mappings mappings_;
  int file_ = -1;
  uint64_t file_bytes_ = 0;
  uint64_t physical_bytes_ = 0;
  uint64_t published_bytes_ = 0;
};

// In the process's own ranges.
std::optional<VirtualPlace> find_virtual_place(uint64_t address);  // nothing outside the reservations

}  // namespace ptxemu::runtime::driver
