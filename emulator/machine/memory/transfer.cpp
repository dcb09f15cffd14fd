// DeviceMemory's copies and memsets.
#include <cstring>

#include "emulator/machine/memory/memory.h"

namespace ptxemu {
namespace {

// One side of a transfer, row by row.
class Rows {
 public:
  Rows(const Strided& side, DeviceMemory::Mapping mapping) : side_(side), mapping_(std::move(mapping)) {}

  uint64_t offset(uint64_t slice, uint64_t row) const {
    const uint64_t start = mapping_ ? raw(mapping_.allocation->start) : 0;
    return side_.address - start + slice * side_.slice_pitch + row * side_.row_pitch;
  }
  std::byte* host(uint64_t slice, uint64_t row) const {
    return mapping_ ? mapping_.storage->data() + offset(slice, row)
                    : reinterpret_cast<std::byte*>(offset(slice, row));
  }
  void expect_writes(const Extent& extent) const {
    if (mapping_ && mapping_.allocation->kind == MemoryKind::Device)
      expect_to_fill(host(0, 0), extent.row_bytes);
  }
  Shadow* shadow() const { return mapping_ ? mapping_.storage->shadow() : nullptr; }
  TransferSide described() const { return {mapping_.allocation, shadow()}; }

 private:
  Strided side_;
  DeviceMemory::Mapping mapping_;
};

template <class Visit>
void each_row(const Extent& extent, Visit visit) {
  if (extent.row_bytes == 0) return;
  for (uint64_t slice = 0; slice < extent.slices; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row) visit(slice, row);
  }
}

}  // namespace

bool DeviceMemory::holds(const Strided& side, const Extent& extent) const {
  const std::optional<uint64_t> span = span_of(side, extent);
  if (!span) return false;
  if (*span == 0) return true;
  const std::shared_lock lock(mutex_);
  const Entry* entry = entry_at(allocations_, side.address);
  if (entry == nullptr) return side.address != 0 && !in_device_range(side.address);
  return !entry->allocation->released && object_of(entry->allocation).holds(side.address, *span);
}

bool DeviceMemory::copy(const Copy& copy) {
  begin_operation();
  const Rows to(copy.to, map_whole(copy.to.address));
  const Rows from(copy.from, map_whole(copy.from.address));
  if (!holds(copy.to, copy.extent) || !holds(copy.from, copy.extent)) return false;
  for (MemoryListener* listener : listeners_) listener->on_copy(copy, to.described(), from.described());

  const uint64_t bytes = copy.extent.row_bytes;
  to.expect_writes(copy.extent);
  each_row(copy.extent, [&](uint64_t slice, uint64_t row) {
    std::memmove(to.host(slice, row), from.host(slice, row), bytes);
    if (to.shadow() == nullptr) return;
    if (from.shadow() != nullptr && !to.described().is_hosts()) {
      to.shadow()->copy(to.offset(slice, row), *from.shadow(), from.offset(slice, row), bytes);
    } else {
      to.shadow()->mark_clean(to.offset(slice, row), bytes);
    }
  });
  return true;
}

bool DeviceMemory::copy_without_host(const Copy& copy) {
  const Mapping target = map_whole(copy.to.address);
  const Mapping source = map_whole(copy.from.address);
  if (target && source) return this->copy(copy);
  if (!holds(target ? copy.to : copy.from, copy.extent)) return false;
  const Rows to(copy.to, target);
  for (MemoryListener* listener : listeners_)
    listener->on_copy(copy, to.described(), Rows(copy.from, source).described());
  if (to.shadow() == nullptr) return true;
  each_row(copy.extent, [&](uint64_t slice, uint64_t row) {
    to.shadow()->mark_clean(to.offset(slice, row), copy.extent.row_bytes);
  });
  return true;
}

bool DeviceMemory::set(const Memset& memset) {
  const Rows to(memset.to, map_whole(memset.to.address));
  if (!holds(memset.to, memset.extent)) return false;
  for (MemoryListener* listener : listeners_) listener->on_memset(memset, to.described());

  const uint64_t bytes = memset.extent.row_bytes;
  to.expect_writes(memset.extent);
  each_row(memset.extent, [&](uint64_t slice, uint64_t row) {
    std::byte* host = to.host(slice, row);
    if (memset.value_bytes == 1) {
      std::memset(host, static_cast<int>(memset.value), bytes);
    } else {
      for (uint64_t i = 0; i < bytes; ++i)
        host[i] = static_cast<std::byte>(memset.value >> i % memset.value_bytes * 8);
    }
    if (to.shadow() != nullptr) to.shadow()->mark_clean(to.offset(slice, row), bytes);
  });
  return true;
}

}  // namespace ptxemu
