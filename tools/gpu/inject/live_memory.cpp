#include "tools/gpu/inject/live_memory.h"

#include "support/bytes.h"

namespace ptxemu::gpu {
namespace {

uint64_t end_of(const Allocation& allocation) { return raw(allocation.start) + allocation.bytes; }

}  // namespace

void LiveMemory::allocate(uint64_t address, AllocationRequest request) {
  if (request.bytes == 0) return;
  // Whatever was here has gone without a call of its own, with its module or its context.
  if (const Allocation* stale = at(address)) release(raw(stale->start), nullptr);
  for (auto next = entries_.end();
       (next = entries_.lower_bound(address)) != entries_.end() && next->first < address + request.bytes;) {
    release(next->first, nullptr);
  }
  entries_[address] = {{std::move(request), DeviceAddress{address}}};
}

void LiveMemory::release(uint64_t address, const HostCallRef& call) {
  const auto entry = entries_.extract(address);
  if (entry && entry.mapped().id) writer_.release(*entry.mapped().id, call);
}

void LiveMemory::add_mapping(uint64_t start, uint64_t end, const HostCallRef& call) {
  if (start >= end) return;
  allocate(start, {MemoryKind::Device, end - start, call});
  entries_[start].is_mapping = true;
}

void LiveMemory::map(uint64_t address, uint64_t bytes, const HostCallRef& call) {
  const auto mapping_at = [&](uint64_t place) {
    const Allocation* found = at(place);
    return found != nullptr && entries_.at(raw(found->start)).is_mapping ? found : nullptr;
  };
  const Allocation* before = mapping_at(address - 1);
  const Allocation* after = mapping_at(address + bytes);
  add_mapping(before != nullptr ? raw(before->start) : address,
              after != nullptr ? end_of(*after) : address + bytes, call);
}

void LiveMemory::unmap(uint64_t address, uint64_t bytes, const HostCallRef& call) {
  const Allocation* found = at(address);
  if (found == nullptr) return;
  const Allocation whole = *found;
  release(raw(whole.start), call);
  add_mapping(raw(whole.start), address, whole.call);
  add_mapping(address + bytes, end_of(whole), whole.call);
}

const Allocation* LiveMemory::at(uint64_t address) const {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second.allocation;
  return allocation.contains(DeviceAddress{address}) ? &allocation : nullptr;
}

capture::Id LiveMemory::declare(const Allocation& allocation) {
  std::optional<capture::Id>& id = entries_.at(raw(allocation.start)).id;
  if (!id) id = writer_.allocate(allocation);
  return *id;
}

void LiveMemory::add_pointed_into(std::span<const std::byte> bytes,
                                  std::set<const Allocation*>& found) const {
  if (entries_.empty()) return;
  const uint64_t least = entries_.begin()->first;
  const uint64_t span = end_of(entries_.rbegin()->second.allocation) - least;
  for (size_t offset = 0; offset + sizeof(uint64_t) <= bytes.size(); offset += sizeof(uint64_t)) {
    const uint64_t word = bits_at(as_text(bytes), offset);
    if (word - least > span) continue;
    const Allocation* target = at(word);
    if (target == nullptr) target = at(word - 1);  // an end iterator
    if (target != nullptr) found.insert(target);
  }
}

}  // namespace ptxemu::gpu
