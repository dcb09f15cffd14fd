#include "emulator/machine/exec/child_work.h"

#include <cstring>

namespace ptxemu {
namespace {

// One side of a transfer of one or two dimensions.
struct MappedSide {
  MappedSide(const DeviceMemory& memory, const Strided& side, const Extent& extent)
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

// These return false if the memory has been freed meanwhile.
bool transfer(const DeviceMemory& memory, const Copy& copy) {
  const MappedSide to(memory, copy.to, copy.extent);
  const MappedSide from(memory, copy.from, copy.extent);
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

bool transfer(const DeviceMemory& memory, const Memset& memset) {
  const MappedSide to(memory, memset.to, memset.extent);
  if (!to.mapping) return false;
  for (uint64_t row = 0; row < memset.extent.rows; ++row) {
    std::memset(to.data(row), static_cast<int>(memset.value), memset.extent.row_bytes);
    if (to.shadow() != nullptr) to.shadow()->mark_clean(to.offset(row), memset.extent.row_bytes);
  }
  return true;
}

}  // namespace

bool kernel_may_transfer(const DeviceMemory& memory, const Strided& side, const Extent& extent) {
  return static_cast<bool>(MappedSide(memory, side, extent).mapping);
}

ChildQueue::ChildQueue(Launch first, const DeviceMemory& memory)
    : memory_(memory),
      inherited_{.number = first.config.number,
                 .stream = first.config.stream,
                 .schedule_seed = first.config.schedule_seed} {
  items_.push_back({std::move(first)});
}

Launch ChildQueue::take() {
  Launch launch = std::get<Launch>(std::move(items_.back().item));
  launch.config.parent = items_.back().parent;
  items_.pop_back();
  launch.config.number = inherited_.number;
  launch.config.stream = inherited_.stream;
  launch.config.schedule_seed = inherited_.schedule_seed;
  launch.config.child = inherited_.child++;
  return launch;
}

std::vector<KernelTransfer> ChildQueue::add(ChildWork work) {
  for (std::vector<ChildWork::Item>* items : {&work.tail_items, &work.items}) {
    for (; !items->empty(); items->pop_back())
      items_.push_back({std::move(items->back()), inherited_.child - 1});
  }
  const auto allocation_of = [&](const Strided& side) {
    return memory_.map(DeviceAddress{side.address}).allocation;
  };
  std::vector<KernelTransfer> done;
  for (; !items_.empty() && !std::holds_alternative<Launch>(items_.back().item); items_.pop_back()) {
    const auto& [item, parent] = items_.back();
    if (const auto* copy = std::get_if<Copy>(&item); copy != nullptr && transfer(memory_, *copy))
      done.push_back({*copy, allocation_of(copy->to), allocation_of(copy->from), parent});
    if (const auto* memset = std::get_if<Memset>(&item); memset != nullptr && transfer(memory_, *memset))
      done.push_back({*memset, allocation_of(memset->to), nullptr, parent});
  }
  return done;
}

}  // namespace ptxemu
