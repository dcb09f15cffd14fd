#include "emulator/machine/child_work.h"

#include <cstring>

namespace ptxemu {
namespace {

// One side of a transfer of one or two dimensions.
struct Rows {
  Rows(const DeviceMemory& memory, const Strided& side, const Extent& extent)
      : mapping(memory.map(DeviceAddress{side.address})), pitch(side.row_pitch) {
    uint64_t span = 0;
    if (!mapping || __builtin_mul_overflow(pitch, extent.rows - 1, &span) ||
        __builtin_add_overflow(span, extent.row_bytes, &span) ||
        !object_of(mapping.allocation).holds(side.address, span)) {
      mapping = {};
    } else {
      mapping.offset += side.address - raw(mapping.allocation->start);
    }
  }

  uint64_t offset(uint64_t row) const { return mapping.offset + row * pitch; }
  std::byte* data(uint64_t row) const { return mapping.storage->data() + offset(row); }
  Shadow* shadow() const { return mapping.storage->shadow(); }

  DeviceMemory::Mapping mapping;
  uint64_t pitch;
};

}  // namespace

bool kernel_may_transfer(const DeviceMemory& memory, const Strided& side, const Extent& extent) {
  return static_cast<bool>(Rows(memory, side, extent).mapping);
}

bool transfer_for_kernel(const DeviceMemory& memory, const Copy& copy) {
  const Rows to(memory, copy.to, copy.extent);
  const Rows from(memory, copy.from, copy.extent);
  if (!to.mapping || !from.mapping) return false;
  const uint64_t bytes = copy.extent.row_bytes;
  for (uint64_t row = 0; row < copy.extent.rows; ++row) {
    std::memmove(to.data(row), from.data(row), bytes);
    if (to.shadow() != nullptr && from.shadow() != nullptr) {
      to.shadow()->copy(to.offset(row), *from.shadow(), from.offset(row), bytes);
    } else if (to.shadow() != nullptr) {
      to.shadow()->mark_clean(to.offset(row), bytes);
    }
  }
  return true;
}

bool transfer_for_kernel(const DeviceMemory& memory, const Memset& memset) {
  const Rows to(memory, memset.to, memset.extent);
  if (!to.mapping) return false;
  for (uint64_t row = 0; row < memset.extent.rows; ++row) {
    std::memset(to.data(row), static_cast<int>(memset.value), memset.extent.row_bytes);
    if (to.shadow() != nullptr) to.shadow()->mark_clean(to.offset(row), memset.extent.row_bytes);
  }
  return true;
}

}  // namespace ptxemu
