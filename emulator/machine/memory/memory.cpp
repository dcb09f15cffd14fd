#include "emulator/machine/memory/memory.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "emulator/common/address_map.h"
#include "emulator/machine/memory/device_heap.h"
#include "support/out_of_memory.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMiB = 1 << 20;
constexpr uint64_t kGlobalAlignment = 2 * kMiB;
constexpr uint64_t kGlobalGap = 16 * kMiB;
constexpr uint64_t kConstantGap = 64 << 10;
constexpr uint64_t kHostReach = 4096;  // beyond this, a host address has nothing to do with a pinned block
constexpr size_t kReleasedRemembered = 16384;

// Of all devices, which share such memory. It is odd while the host may be writing beside one.
std::atomic<uint64_t> operations = 2;

// Host code that follows a device pointer must fault, and no host object may take a device address.
// Where the reservation is refused (ulimit -v), the range is still far from anything that Linux maps.
void reserve_device_range() {
  static std::once_flag once;
  std::call_once(once, [] {
    static_cast<void>(mmap(reinterpret_cast<void*>(kDeviceRangeStart), kDeviceRangeEnd - kDeviceRangeStart,
                           PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1,
                           0));
  });
}

uint64_t start_of_share(unsigned ordinal, unsigned devices) {
  return kGlobalBase + (DeviceMemory::kReservableStart - kGlobalBase) / kGlobalAlignment / devices *
                           kGlobalAlignment * ordinal;
}

uint64_t end_of(const Allocation& allocation) {
  return raw(allocation.start) + std::max<uint64_t>(allocation.bytes, 1);
}

bool on_device(MemoryKind kind) {
  return kind != MemoryKind::Managed && kind != MemoryKind::Pinned && kind != MemoryKind::Registered &&
         kind != MemoryKind::Piece;
}

Error out_of_memory(uint64_t bytes) {
  return {ErrorKind::OutOfMemory, {}, fmt::format("there is no room for {} bytes", bytes)};
}

}  // namespace

DeviceMemory::DeviceMemory(DeviceSlot slot, const PoisonPolicy& policy, uint64_t capacity_bytes)
    : device_(slot.ordinal),
      policy_(policy),
      capacity_bytes_(capacity_bytes),
      global_{start_of_share(slot.ordinal, slot.devices), start_of_share(slot.ordinal + 1, slot.devices),
              kGlobalAlignment, kGlobalGap},
      constant_{kConstBase + kConstantGap, kConstBase + kSpaceBytes, 4096, kConstantGap},
      heap_(std::make_unique<DeviceHeap>(*this, policy)) {
  reserve_device_range();
}

DeviceMemory::~DeviceMemory() = default;

bool DeviceMemory::in_device_range(uint64_t address) {
  return address >= kDeviceRangeStart && address < kDeviceRangeEnd;
}

const DeviceMemory::Entry* DeviceMemory::entry_at(const Entries& entries, uint64_t address) {
  const auto after = entries.upper_bound(address);
  if (after == entries.begin()) return nullptr;
  const Entry& entry = std::prev(after)->second;
  return address < end_of(*entry.allocation) ? &entry : nullptr;
}

const DeviceMemory::Entry* DeviceMemory::entry_near(const Entries& entries, uint64_t address,
                                                    uint64_t reach) {
  const Entry* nearest = nullptr;
  const auto consider = [&](const Entry& entry) {
    const uint64_t distance = object_of(entry.allocation).distance_to(address);
    if (distance >= reach) return;
    reach = distance;
    nearest = &entry;
  };
  const auto after = entries.upper_bound(address);
  if (after != entries.begin()) consider(std::prev(after)->second);
  if (after != entries.end()) consider(after->second);
  return nearest;
}

// Clears a range of released entries. Returns false, and changes nothing, if a live one is in the way.
bool DeviceMemory::evict_released(Entries& entries, uint64_t start, uint64_t bytes) {
  const Entry* straddling = entry_at(entries, start);
  const auto first = entries.lower_bound(straddling != nullptr ? raw(straddling->allocation->start) : start);
  const auto last = entries.lower_bound(start + std::max<uint64_t>(bytes, 1));
  if (std::any_of(first, last, [](const auto& entry) { return !entry.second.allocation->released; }))
    return false;
  entries.erase(first, last);
  return true;
}

std::optional<uint64_t> DeviceMemory::take_addresses(Arena& arena, uint64_t bytes) {
  if (bytes > (arena.end - arena.start) / 2) return std::nullopt;
  const uint64_t span = (bytes + arena.gap + arena.alignment - 1) / arena.alignment * arena.alignment;
  for (uint64_t tried = 0; tried < arena.end - arena.start; tried += span) {
    if (span > arena.end - arena.next) arena.next = arena.start;
    const uint64_t start = std::exchange(arena.next, arena.next + span);
    if (evict_released(allocations_, start - arena.gap, span + arena.gap)) return start;
  }
  return std::nullopt;
}

Result<AllocationRef> DeviceMemory::allocate(AllocationRequest request,
                                             const std::optional<ArrayBytes>& array) {
  const auto allocation = std::make_shared<Allocation>(Allocation{std::move(request), {}, device_});
  const uint64_t bytes = allocation->bytes;
  try {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Storage> storage;
    if (on_device(allocation->kind)) {
      if (bytes > capacity_bytes_ - bytes_in_use_) return out_of_memory(bytes);
      const auto start =
          take_addresses(allocation->kind == MemoryKind::Constant ? constant_ : global_, bytes);
      if (!start) return out_of_memory(bytes);
      allocation->start = DeviceAddress{*start};
      const auto placement = array ? Pages::Placement::Heap : Pages::Placement::Anywhere;
      const bool is_filled = array && array->filled;
      storage = std::make_shared<Storage>(is_filled ? Pages(array->filled) : Pages(bytes, placement), bytes,
                                          policy_, Shadow::Sharing::ManyThreads, placement);
      if (policy_.fill != Fill::Zero && !is_filled)
        fill_bytes({storage->data(), bytes}, policy_.fill, *start);
      bytes_in_use_ += bytes;
    } else {
      Pages pages(bytes, Pages::Placement::OwnMapping);
      if (policy_.fill != Fill::Zero)
        pages.preset([&](std::span<std::byte> all) { fill_bytes(all, policy_.fill, bytes); });
      storage = std::make_shared<Storage>(std::move(pages), bytes, policy_, Shadow::Sharing::ManyThreads,
                                          Pages::Placement::Anywhere);
      allocation->start = DeviceAddress{reinterpret_cast<uint64_t>(storage->data())};
      evict_released(allocations_, raw(allocation->start), bytes);
    }
    allocations_[raw(allocation->start)] = {allocation, std::move(storage), false,
                                            on_device(allocation->kind)};
  } catch (const std::bad_alloc&) {
    // With a GPU too, pinned memory is the host's to refuse.
    if (allocation->kind != MemoryKind::Pinned && bytes <= capacity_bytes_) note_out_of_memory(bytes);
    return out_of_memory(bytes);
  }
  for (MemoryListener* listener : listeners_) listener->on_allocate(allocation);
  return AllocationRef(allocation);
}

Result<AllocationRef> DeviceMemory::allocate_at(DeviceAddress start, AllocationRequest request) {
  const auto allocation = std::make_shared<Allocation>(Allocation{std::move(request), start, device_});
  const uint64_t bytes = allocation->bytes;
  try {
    const std::lock_guard lock(mutex_);
    if (bytes > capacity_bytes_ - bytes_in_use_) return out_of_memory(bytes);
    if (raw(start) == 0 || end_of(*allocation) < raw(start) ||
        !evict_released(allocations_, raw(start), bytes)) {
      return Error{ErrorKind::BadInput, {}, "the range overlaps memory that CUDA already knows"};
    }
    const auto storage = std::make_shared<Storage>(bytes, policy_, Shadow::Sharing::ManyThreads);
    if (policy_.fill != Fill::Zero) fill_bytes({storage->data(), bytes}, policy_.fill, raw(start));
    if (allocation->host_can_touch() && storage->shadow() != nullptr) storage->shadow()->mark_clean(0, bytes);
    bytes_in_use_ += bytes;
    allocations_[raw(start)] = {allocation, storage, false, true};
  } catch (const std::bad_alloc&) {
    note_out_of_memory(bytes);
    return out_of_memory(bytes);
  }
  for (MemoryListener* listener : listeners_) listener->on_allocate(allocation);
  return AllocationRef(allocation);
}

Result<AllocationRef> DeviceMemory::register_host(void* start, uint64_t bytes, HostCallRef call) {
  const auto address = reinterpret_cast<uint64_t>(start);
  const auto allocation = std::make_shared<Allocation>(
      Allocation{{MemoryKind::Registered, bytes, std::move(call)}, DeviceAddress{address}, device_});
  {
    const std::lock_guard lock(mutex_);
    if (in_device_range(address) || address + bytes < address ||
        !evict_released(allocations_, address, bytes)) {
      return Error{ErrorKind::BadInput, {}, "the range overlaps memory that CUDA already knows"};
    }
    allocations_[address] = {allocation, std::make_shared<Storage>(static_cast<std::byte*>(start), bytes)};
  }
  for (MemoryListener* listener : listeners_) listener->on_allocate(allocation);
  return AllocationRef(allocation);
}

void DeviceMemory::release(const AllocationRef& allocation, HostCallRef call) {
  {
    const std::lock_guard lock(mutex_);
    Entries& entries = allocation->kind == MemoryKind::Piece ? pieces_ : allocations_;
    const auto found = entries.find(raw(allocation->start));
    if (found == entries.end() || found->second.allocation != allocation || allocation->released) return;
    Entry& entry = found->second;
    entry.allocation->released = true;
    entry.allocation->released_by = std::move(call);
    if (allocation->kind != MemoryKind::Piece) {
      pieces_.erase(pieces_.lower_bound(raw(allocation->start)), pieces_.lower_bound(end_of(*allocation)));
    }
    if (entry.counted) {
      bytes_in_use_ -= allocation->bytes;
      entry.storage.reset();
    } else if (entry.storage.use_count() == 1) {
      // So that the host faults on it; but never under a kernel that is still running.
      entry.storage->retire();
    }
    // Registered memory goes back to being the program's own.
    if (allocation->kind == MemoryKind::Registered) {
      entries.erase(found);
    } else {
      remember_released(allocation);
    }
  }
  for (MemoryListener* listener : listeners_) listener->on_release(allocation);
}

void DeviceMemory::remember_released(const AllocationRef& allocation) {
  released_.push_back(allocation);
  if (released_.size() <= kReleasedRemembered) return;
  const AllocationRef& oldest = released_.front();
  Entries& entries = oldest->kind == MemoryKind::Piece ? pieces_ : allocations_;
  const auto found = entries.find(raw(oldest->start));
  if (found != entries.end() && found->second.allocation == oldest) entries.erase(found);
  released_.pop_front();
}

void DeviceMemory::protect(const AllocationRef& allocation, Protection whole) {
  protect(allocation, {{raw(allocation->start), allocation->bytes, whole}});
}

void DeviceMemory::protect(const AllocationRef& allocation, ProtectedRanges ranges) {
  std::erase_if(ranges, [](const ProtectedRange& range) { return range.protection == Protection::Open; });
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(raw(allocation->start));
  if (found == allocations_.end()) return;
  found->second.protected_ranges =
      ranges.empty() ? nullptr : std::make_shared<const ProtectedRanges>(std::move(ranges));
}

void DeviceMemory::mark_pool(const AllocationRef& allocation, bool is_pool) {
  const std::lock_guard lock(mutex_);
  const auto found = allocations_.find(raw(allocation->start));
  if (found == allocations_.end()) return;
  found->second.is_pool = is_pool;
  if (!is_pool) pieces_.erase(pieces_.lower_bound(found->first), pieces_.lower_bound(end_of(*allocation)));
}

Result<AllocationRef> DeviceMemory::add_piece(DeviceAddress start, uint64_t bytes, HostCallRef call) {
  const auto piece =
      std::make_shared<Allocation>(Allocation{{MemoryKind::Piece, bytes, std::move(call)}, start, device_});
  {
    const std::lock_guard lock(mutex_);
    const Entry* pool = entry_at(allocations_, raw(start));
    if (pool == nullptr || pool->allocation->released ||
        !object_of(pool->allocation).holds(raw(start), bytes)) {
      return Error{ErrorKind::BadInput, {}, "the piece lies in no allocation"};
    }
    if (!evict_released(pieces_, raw(start), bytes)) {
      return Error{ErrorKind::BadInput, {}, "the piece overlaps another"};
    }
    pieces_[raw(start)] = {piece};
  }
  for (MemoryListener* listener : listeners_) listener->on_allocate(piece);
  return AllocationRef(piece);
}

AllocationRef DeviceMemory::find_piece(DeviceAddress address) const {
  const std::shared_lock lock(mutex_);
  const Entry* entry = entry_at(pieces_, raw(address));
  return entry != nullptr && !entry->allocation->released ? entry->allocation : nullptr;
}

bool DeviceMemory::is_pool(const AllocationRef& allocation) const {
  const std::shared_lock lock(mutex_);
  const auto found = allocations_.find(raw(allocation->start));
  return found != allocations_.end() && found->second.is_pool;
}

AllocationRef DeviceMemory::find(DeviceAddress address) const {
  const std::shared_lock lock(mutex_);
  const Entry* entry = entry_at(allocations_, raw(address));
  return entry != nullptr && !entry->allocation->released ? entry->allocation : nullptr;
}

AllocationRef DeviceMemory::find_nearest(DeviceAddress address) const {
  if (DeviceHeap::contains(raw(address))) return heap_->find_nearest(raw(address));
  const std::shared_lock lock(mutex_);
  const Entry* entry =
      entry_near(allocations_, raw(address), in_device_range(raw(address)) ? kSpaceBytes : kHostReach);
  if (entry == nullptr) return nullptr;
  const Entry* piece = entry->is_pool ? entry_near(pieces_, raw(address), kSpaceBytes) : nullptr;
  return piece != nullptr && entry->allocation->contains(piece->allocation->start) ? piece->allocation
                                                                                   : entry->allocation;
}

std::vector<AllocationRef> DeviceMemory::live_allocations() const {
  const std::shared_lock lock(mutex_);
  std::vector<AllocationRef> live;
  for (const auto& [start, entry] : allocations_) {
    if (!entry.allocation->released) live.push_back(entry.allocation);
  }
  return live;
}

std::vector<AllocationRef> DeviceMemory::pointed_into(std::span<const std::byte> arguments) const {
  std::vector<AllocationRef> allocations;
  DeviceAddress word{};
  for (size_t offset = 0; offset + sizeof word <= arguments.size(); offset += sizeof word) {
    std::memcpy(&word, &arguments[offset], sizeof word);
    if (AllocationRef allocation = find(word)) allocations.push_back(std::move(allocation));
  }
  return allocations;
}

uint64_t DeviceMemory::bytes_in_use() const {
  const std::shared_lock lock(mutex_);
  return bytes_in_use_;
}

DeviceMemory::Mapping DeviceMemory::map_whole(uint64_t address) const {
  const std::shared_lock lock(mutex_);
  const Entry* entry = entry_at(allocations_, address);
  if (entry == nullptr || entry->allocation->released) return {};
  Mapping whole{entry->allocation, entry->storage, 0, entry->protected_ranges};
  heed_host(whole);  // before the caller's own reads touch its pages
  return whole;
}

void DeviceMemory::begin_operation(bool host_may_write_meanwhile) {
  operations = (operations | 1) + (host_may_write_meanwhile ? 2 : 1);
}

// Only where the host has the very addresses: a replay restores what a capture says was unwritten.
void DeviceMemory::heed_host(const Mapping& whole) {
  const uint64_t operation = operations;
  if (raw(whole.allocation->start) == reinterpret_cast<uintptr_t>(whole.storage->data()))
    whole.storage->heed_host(operation, operation % 2 != 0);
}

DeviceMemory::Mapping DeviceMemory::reach(uint64_t address) const {
  Mapping whole = map_whole(address);
  if (!whole) return {};
  for (MemoryListener* listener : listeners_) listener->on_reach(whole.allocation, *whole.storage);
  return whole;
}

DeviceMemory::Mapping DeviceMemory::map(DeviceAddress address) const {
  if (DeviceHeap::contains(raw(address))) return heap_->map(raw(address));
  const Mapping whole = reach(raw(address));
  return whole ? map_piece(address, whole) : whole;
}

DeviceMemory::Mapping DeviceMemory::map_piece(DeviceAddress address, const Mapping& whole) const {
  if (AllocationRef piece = find_piece(address)) {
    const uint64_t offset = raw(piece->start) - raw(whole.allocation->start);
    return {std::move(piece), whole.storage, offset, whole.protected_ranges};
  }
  return is_pool(whole.allocation) ? Mapping{} : whole;
}

}  // namespace ptxemu
