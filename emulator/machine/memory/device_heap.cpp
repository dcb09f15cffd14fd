#include "emulator/machine/memory/device_heap.h"

#include <algorithm>
#include <cstring>
#include <span>

namespace ptxemu {
namespace {

constexpr uint64_t kGranuleBytes = 16;
constexpr uint64_t kBlockGapBytes =
    64;  // after each block; it counts against the limit, as a device's header does
constexpr uint64_t kSmallestLimitBytes = 4 << 20;
constexpr uint64_t kLargestLimitBytes = DeviceHeap::kSpan / 3;

// The allocation is made of shares: two for the table, and ten for blocks. Live blocks may fill five.
constexpr uint64_t kTableShares = 2;
constexpr uint64_t kShares = 12;
constexpr uint64_t kLimitShares = 5;

uint64_t round_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit * unit; }

uint64_t footprint_of(uint64_t bytes) {
  return round_up(std::max<uint64_t>(bytes, 1), kGranuleBytes) + kBlockGapBytes;
}

}  // namespace

struct DeviceHeap::Block {
  uint64_t offset;  // in the heap's allocation
  uint64_t bytes : 62;
  uint64_t is_freed : 1;
  uint64_t is_runtimes : 1;

  uint64_t end() const { return offset + footprint_of(bytes); }
};

// The blocks in address order, with the unused entries in the middle, at the cursor. All zeros is empty.
class DeviceHeap::Table {
 public:
  struct Header {
    uint64_t cursor;
    uint64_t below;  // how many blocks lie below the cursor,
    uint64_t above;  // and above it
    uint64_t charged_bytes;
  };

  explicit Table(const Storage& storage)
      : header(*reinterpret_cast<Header*>(storage.data())),
        end_(storage.bytes()),
        start_(end_ / kShares * kTableShares),
        entries_(reinterpret_cast<Block*>(&header + 1), (start_ - sizeof header) / sizeof(Block)) {
    const bool is_damaged = header.below > entries_.size() || header.above > entries_.size() - header.below ||
                            header.cursor > end_;
    if (is_damaged) header = {};  // it may have come from a file
  }

  uint64_t limit_bytes() const { return end_ / kShares * kLimitShares; }

  // The last block that starts at or before `offset`, and the one after it. Either may be null.
  std::pair<Block*, Block*> around(uint64_t offset) const {
    std::pair<Block*, Block*> found{};
    for (const std::span<Block> part : {entries_.first(header.below), entries_.last(header.above)}) {
      const auto after = std::ranges::upper_bound(part, offset, {}, &Block::offset);
      if (after != part.begin() && is_inside(after[-1])) found.first = &after[-1];
      if (after != part.end() && found.second == nullptr && is_inside(*after)) found.second = &*after;
    }
    return found;
  }

  Block* add(Block block, uint64_t alignment) {
    for (int laps = 0; laps < 2;) {
      block.offset = round_up(std::max(header.cursor, start_ + kBlockGapBytes), alignment);
      if (header.above != 0 && next().offset < block.end()) {
        pass_next();
      } else if (block.end() > end_) {
        start_over();
        ++laps;
      } else if (header.below + header.above == entries_.size()) {
        break;
      } else {
        header.cursor = block.end();
        return &(entries_[header.below++] = block);
      }
    }
    return nullptr;
  }

  Header& header;

 private:
  bool is_inside(const Block& block) const { return block.offset < end_ && block.end() <= end_; }
  const Block& next() const { return entries_[entries_.size() - header.above]; }

  void pass_next() {
    const Block block = next();
    --header.above;
    if (block.is_freed) return;
    entries_[header.below++] = block;
    header.cursor = block.end();
  }

  void start_over() {
    std::memmove(entries_.last(header.below).data(), entries_.data(), header.below * sizeof(Block));
    header = {0, 0, header.below, header.charged_bytes};
  }

  const uint64_t end_;
  const uint64_t start_;  // of the blocks
  const std::span<Block> entries_;
};

DeviceMemory::Mapping DeviceHeap::reach() const {
  const DeviceMemory::Mapping whole = memory_.reach(kStart);
  return whole && whole.allocation->bytes >= kSmallestLimitBytes ? whole : DeviceMemory::Mapping{};
}

Result<void> DeviceHeap::recreate(const HostCallRef& call) {
  if (const AllocationRef old = memory_.find(DeviceAddress{kStart})) memory_.release(old, call);
  described_.clear();
  const uint64_t limit = std::clamp(limit_bytes_, kSmallestLimitBytes, kLargestLimitBytes);
  const uint64_t share = round_up(limit / kLimitShares, kGranuleBytes);
  const auto made = memory_.allocate_at(DeviceAddress{kStart}, {MemoryKind::Internal, share * kShares, call});
  if (!made) return made.error();
  *reinterpret_cast<Table::Header*>(memory_.map_whole(kStart).storage->data()) = {};
  return {};
}

Result<void> DeviceHeap::create(const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  if (memory_.find(DeviceAddress{kStart})) return {};
  return recreate(call);
}

bool DeviceHeap::set_limit(uint64_t bytes, const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  const DeviceMemory::Mapping whole = memory_.map_whole(kStart);
  if (whole && Table(*whole.storage).around(kSpan).first != nullptr) return false;
  limit_bytes_ = bytes;
  return !whole || recreate(call);
}

void DeviceHeap::reset(const HostCallRef& call) {
  const std::lock_guard lock(mutex_);
  limit_bytes_ = kDefaultLimitBytes;
  if (memory_.find(DeviceAddress{kStart})) static_cast<void>(recreate(call));  // else malloc finds no room
}

// The table has the last word, since its bytes may have been restored from a capture.
const std::shared_ptr<Allocation>& DeviceHeap::describe(const Block& block) {
  std::shared_ptr<Allocation>& known = described_[block.offset];
  if (!known || known->bytes != block.bytes || known->released != block.is_freed) {
    known = std::make_shared<Allocation>(
        Allocation{{MemoryKind::Piece, block.bytes}, DeviceAddress{kStart + block.offset}, memory_.device()});
    known->released = block.is_freed;
  }
  return known;
}

DeviceMemory::Mapping DeviceHeap::allocate(uint64_t bytes, uint64_t alignment, Owner owner,
                                           HostCallRef call) {
  const std::lock_guard lock(mutex_);
  const DeviceMemory::Mapping whole = reach();
  if (!whole || bytes > kSpan || alignment > kSpan) return {};
  Table table(*whole.storage);
  const uint64_t charge = owner == Owner::Program ? footprint_of(bytes) : 0;
  if (table.header.charged_bytes + charge > table.limit_bytes()) return {};
  const Block* block =
      table.add({0, bytes, false, owner == Owner::DeviceRuntime}, std::max(alignment, kGranuleBytes));
  if (block == nullptr) return {};
  table.header.charged_bytes += charge;

  fill_bytes({whole.storage->data() + block->offset, bytes}, policy_.fill, block->offset);
  if (policy_.unwritten && bytes != 0) whole.storage->shadow()->mark_unwritten(block->offset, bytes);
  described_.erase(described_.lower_bound(block->offset), described_.lower_bound(block->end()));
  const std::shared_ptr<Allocation>& allocation = describe(*block);
  allocation->call = std::move(call);
  return {allocation, whole.storage, block->offset};
}

bool DeviceHeap::release(uint64_t address, Owner owner, HostCallRef call) {
  const std::lock_guard lock(mutex_);
  const DeviceMemory::Mapping whole = reach();
  if (!whole) return false;
  Table table(*whole.storage);
  Block* block = table.around(address - kStart).first;
  if (block == nullptr || block->offset != address - kStart || block->is_freed ||
      block->is_runtimes != (owner == Owner::DeviceRuntime)) {
    return false;
  }
  Allocation& allocation = *describe(*block);
  allocation.released_by = std::move(call);
  allocation.released = true;
  block->is_freed = true;
  if (owner == Owner::Program) table.header.charged_bytes -= footprint_of(block->bytes);
  return true;
}

DeviceMemory::Mapping DeviceHeap::map(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const DeviceMemory::Mapping whole = reach();
  const Block* block = whole ? Table(*whole.storage).around(address - kStart).first : nullptr;
  if (block == nullptr || block->is_freed || address - kStart - block->offset >= block->bytes) return {};
  return {describe(*block), whole.storage, block->offset};
}

AllocationRef DeviceHeap::find_nearest(uint64_t address) {
  const std::lock_guard lock(mutex_);
  const DeviceMemory::Mapping whole = memory_.map_whole(kStart);
  if (!whole || whole.allocation->bytes < kSmallestLimitBytes) return nullptr;
  const uint64_t offset = address - kStart;
  const auto [before, after] = Table(*whole.storage).around(offset);
  // Running off a block's end is far more common than a negative index.
  const bool is_before_next =
      after != nullptr && (before == nullptr || after->offset - offset <= kGranuleBytes);
  const Block* nearest = is_before_next ? after : before;
  return nearest != nullptr ? describe(*nearest) : nullptr;
}

}  // namespace ptxemu
