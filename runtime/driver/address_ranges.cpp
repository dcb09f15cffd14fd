#include "runtime/driver/address_ranges.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "emulator/common/address_map.h"

namespace ptxemu::runtime::driver {
namespace {

constexpr uint64_t kGapBytes = 16 << 20;  // between reservations that do not ask for an address

bool is_whole(uint64_t start, uint64_t bytes) {
  return bytes != 0 && start % kGranuleBytes == 0 && bytes % kGranuleBytes == 0 && start + bytes > start;
}

}  // namespace

struct AddressRanges::Physical {
  Physical(AddressRanges& ranges, uint64_t size, const CUmemAllocationProp& given)
      : owner(ranges), offset(ranges.file_bytes_), bytes(size), properties(given) {
    owner.file_bytes_ += bytes;
    owner.physical_bytes_ += bytes;
  }
  ~Physical() {
    fallocate(owner.file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(bytes));
    owner.physical_bytes_ -= bytes;
  }
  Physical(const Physical&) = delete;
  Physical& operator=(const Physical&) = delete;

  CUmemGenericAllocationHandle handle() const { return offset + kGranuleBytes; }

  AddressRanges& owner;
  const uint64_t offset;  // in the file
  const uint64_t bytes;
  const CUmemAllocationProp properties;
  unsigned references = 1;
  unsigned mappings = 0;
  std::unique_ptr<Shadow> poison;  // as it was when last in an allocation
};

ApiResult<uint64_t> AddressRanges::reserve(uint64_t bytes, uint64_t alignment, uint64_t wanted) {
  if (!is_whole(wanted, bytes) || (alignment != 0 && !std::has_single_bit(alignment))) return invalid_value();
  alignment = std::max(alignment, kGranuleBytes);
  const auto is_free = [&](uint64_t start) {
    if (start < DeviceMemory::kReservableStart || start > kDeviceRangeEnd || bytes > kDeviceRangeEnd - start)
      return false;
    const auto after = reservations_.lower_bound(start + bytes);
    return after == reservations_.begin() || std::prev(after)->first + std::prev(after)->second <= start;
  };
  const auto aligned = [&](uint64_t address) { return (address + alignment - 1) / alignment * alignment; };
  uint64_t start = wanted % alignment == 0 && is_free(wanted) ? wanted : aligned(next_address_);
  // Addresses are used again only when fresh ones have run out.
  if (!is_free(start)) start = aligned(DeviceMemory::kReservableStart);
  for (auto taken = reservations_.begin(); !is_free(start); ++taken) {
    if (taken == reservations_.end()) return Failure{Status::OutOfMemory};
    start = aligned(taken->first + taken->second);
  }
  reservations_[start] = bytes;
  next_address_ = std::max(next_address_, start + bytes + kGapBytes);
  return start;
}

ApiResult<> AddressRanges::unreserve(uint64_t start, uint64_t bytes) {
  const auto found = reservations_.find(start);
  if (found == reservations_.end() || found->second != bytes || !is_unmapped(start, bytes))
    return invalid_value();
  reservations_.erase(found);
  return {};
}

ApiResult<CUmemGenericAllocationHandle> AddressRanges::create(ApiCall& call, uint64_t bytes,
                                                              const CUmemAllocationProp& properties) {
  if (!is_whole(0, bytes)) return invalid_value();
  if (file_ < 0) file_ = memfd_create("ptxemu-physical-memory", MFD_CLOEXEC);
  if (bytes > call.allocator().free_bytes() || ftruncate(file_, static_cast<off_t>(file_bytes_ + bytes)) != 0)
    return Failure{Status::OutOfMemory};
  const auto physical = std::make_shared<Physical>(*this, bytes, properties);
  handles_[physical->handle()] = physical;
  return physical->handle();
}

ApiResult<> AddressRanges::release(CUmemGenericAllocationHandle handle) {
  const auto found = handles_.find(handle);
  if (found == handles_.end()) return invalid_value();
  if (--found->second->references == 0) handles_.erase(found);
  return {};
}

ApiResult<CUmemGenericAllocationHandle> AddressRanges::retain(uint64_t address) {
  const auto mapping = mapping_at(address);
  if (mapping == mappings_.end()) return invalid_value();
  const std::shared_ptr<Physical>& physical = mapping->second.physical;
  ++physical->references;
  handles_[physical->handle()] = physical;
  return physical->handle();
}

ApiResult<CUmemAllocationProp> AddressRanges::properties(CUmemGenericAllocationHandle handle) const {
  const auto found = handles_.find(handle);
  if (found == handles_.end()) return invalid_value();
  return found->second->properties;
}

AddressRanges::Mappings::iterator AddressRanges::mapping_at(uint64_t address) {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return mappings_.end();
  const auto found = std::prev(after);
  return address - found->first < found->second.bytes ? found : mappings_.end();
}

bool AddressRanges::is_unmapped(uint64_t start, uint64_t bytes) {
  return mapping_at(start) == mappings_.end() &&
         mappings_.lower_bound(start) == mappings_.lower_bound(start + bytes);
}

bool AddressRanges::is_mapped_exactly(uint64_t start, uint64_t bytes) const {
  uint64_t reached = start;
  for (auto next = mappings_.find(start);
       next != mappings_.end() && next->first == reached && reached - start < bytes; ++next)
    reached += next->second.bytes;
  return bytes != 0 && reached - start == bytes;
}

ApiResult<> AddressRanges::map(ApiCall& call, uint64_t start, uint64_t bytes,
                               CUmemGenericAllocationHandle handle) {
  const auto physical = handles_.find(handle);
  if (!is_whole(start, bytes) || physical == handles_.end() || !is_unmapped(start, bytes))
    return invalid_value();
  if (bytes != physical->second->bytes) return Failure{Status::NotSupported};  // by a device
  const auto place = place_of(start);
  if (!place || place->reservation.start + place->reservation.bytes < start + bytes) return invalid_value();
  const auto made = mappings_.insert({start, {bytes, physical->second}}).first;
  ++physical->second->mappings;
  return publish(call, made, std::next(made));
}

std::optional<VirtualPlace> AddressRanges::place_of(uint64_t address) {
  const auto after = reservations_.upper_bound(address);
  if (after == reservations_.begin()) return std::nullopt;
  const auto [start, bytes] = *std::prev(after);
  if (address - start >= bytes) return std::nullopt;
  const auto mapping = mapping_at(address);
  return VirtualPlace{{start, bytes},
                      mapping != mappings_.end() ? Span{mapping->first, mapping->second.bytes} : Span{}};
}

// Releases the allocation at this address, if there is one, and keeps its poison. `low` and `high` grow to
// hold it.
void AddressRanges::withdraw(ApiCall& call, uint64_t address, uint64_t& low, uint64_t& high) {
  const DeviceMemory::Mapping whole = call.memory().map_whole(address);
  if (!whole) return;
  const uint64_t start = raw(whole.allocation->start);
  const Shadow* shadow = whole.storage->shadow();
  for (auto it = mappings_.find(start);
       shadow != nullptr && it != mappings_.end() && whole.allocation->contains(DeviceAddress{it->first});
       ++it) {
    Physical& physical = *it->second.physical;
    physical.poison = std::make_unique<Shadow>(physical.bytes, Shadow::Sharing::OneThread);
    physical.poison->copy(0, *shadow, it->first - start, physical.bytes);
  }
  call.memory().release(whole.allocation, call.record());
  published_bytes_ -= whole.allocation->bytes;
  low = std::min(low, start);
  high = std::max(high, start + whole.allocation->bytes);
}

ApiResult<> AddressRanges::publish(ApiCall& call, Mappings::iterator first, Mappings::iterator end) {
  const uint64_t start = first->first;
  const uint64_t bytes = std::prev(end)->first + std::prev(end)->second.bytes - start;
  const auto allocation =
      call.memory().allocate_at(DeviceAddress{start}, {MemoryKind::Device, bytes, call.record()});
  if (!allocation) return Failure{Status::OutOfMemory};
  published_bytes_ += bytes;
  const Storage& storage = *call.memory().map_whole(start).storage;
  ProtectedRanges protections;
  bool has_alias = false;
  for (auto it = first; it != end; ++it) {
    const Physical& physical = *it->second.physical;
    const uint64_t offset = it->first - start;
    protections.push_back({it->first, physical.bytes, it->second.protection});
    has_alias |= physical.mappings > 1;
    if (mmap(storage.data() + offset, physical.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file_,
             static_cast<off_t>(physical.offset)) == MAP_FAILED) {
      return Failure{Status::OutOfMemory};
    }
    if (storage.shadow() != nullptr && physical.poison)
      storage.shadow()->copy(offset, *physical.poison, 0, physical.bytes);
  }
  call.memory().protect(*allocation, std::move(protections));
  if (!has_alias) return {};
  // What is written through one alias is not seen to be written in another, so aliases hold no unwritten
  // bytes.
  for (const auto& [address, mapping] : mappings_) {
    const DeviceMemory::Mapping whole =
        mapping.physical->mappings > 1 ? call.memory().map_whole(address) : DeviceMemory::Mapping{};
    if (whole && whole.storage->shadow() != nullptr)
      whole.storage->shadow()->mark_clean(address - raw(whole.allocation->start), mapping.bytes);
  }
  return {};
}

template <class Change>
ApiResult<> AddressRanges::rebuild(ApiCall& call, uint64_t start, uint64_t bytes, Change change) {
  call.device().scheduler().settle();  // a kernel that is running holds on to the allocations
  uint64_t low = start;
  uint64_t high = start + bytes;
  withdraw(call, start - 1, low, high);
  for (auto it = mappings_.lower_bound(start); it != mappings_.end() && it->first <= start + bytes; ++it)
    withdraw(call, it->first, low, high);
  change(mappings_.lower_bound(start), mappings_.lower_bound(start + bytes));

  const auto is_open = [](const auto& entry) { return entry.second.protection != Protection::Closed; };
  const auto last = mappings_.lower_bound(high);
  for (auto first = mappings_.lower_bound(low); first != last;) {
    auto end = std::next(first);
    while (is_open(*first) && end != last && is_open(*end) &&
           end->first == std::prev(end)->first + std::prev(end)->second.bytes)
      ++end;
    if (auto published = publish(call, first, end); !published) return published;
    first = end;
  }
  return {};
}

// The range may have holes, but may not cut a mapping.
ApiResult<> AddressRanges::unmap(ApiCall& call, uint64_t start, uint64_t bytes) {
  const auto cuts = [&](uint64_t address) {
    const auto mapping = mapping_at(address);
    return mapping != mappings_.end() && mapping->first != address;
  };
  if (!is_whole(start, bytes) || !place_of(start) || cuts(start) || cuts(start + bytes))
    return invalid_value("its range must lie in a reservation, and cover whole mappings");
  return rebuild(call, start, bytes, [&](auto first, auto end) {
    std::for_each(first, end, [](auto& entry) { --entry.second.physical->mappings; });
    mappings_.erase(first, end);
  });
}

ApiResult<> AddressRanges::protect(ApiCall& call, uint64_t start, uint64_t bytes, Protection protection) {
  if (!is_mapped_exactly(start, bytes)) return invalid_value();
  return rebuild(call, start, bytes, [&](auto first, auto end) {
    std::for_each(first, end, [&](auto& entry) { entry.second.protection = protection; });
  });
}

}  // namespace ptxemu::runtime::driver
