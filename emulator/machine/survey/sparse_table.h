#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ptxemu {

// Blocks by key, for a table that is filled and emptied again and again. Emptying it costs as much as it
// holds, and keeps the blocks for the next time, as they are.
template <class Block>
class SparseTable {
 public:
  struct Item {
    uint64_t key = 0;
    uint32_t slot = 0;
    std::unique_ptr<Block> block;
  };

  // `prepare` is called with a block that is new to its key.
  template <class Prepare>
  Block& at(uint64_t key, Prepare prepare) {
    const uint32_t slot = slot_for(key);
    if (slots_[slot].block != nullptr) return *slots_[slot].block;
    Block& block = add(key, slot);
    prepare(block);
    return block;
  }
  std::span<const Item> items() const { return {items_.data(), count_}; }

  void clear() {
    for (const Item& item : items()) slots_[item.slot].block = nullptr;
    count_ = 0;
  }

 private:
  struct Slot {
    uint64_t key = 0;
    Block* block = nullptr;
  };

  uint32_t slot_for(uint64_t key) const {
    const auto mask = static_cast<uint32_t>(slots_.size() - 1);
    uint32_t slot = (key * 0x9e37'79b9'7f4a'7c15) >> 32 & mask;
    while (slots_[slot].block != nullptr && slots_[slot].key != key) slot = (slot + 1) & mask;
    return slot;
  }

  Block& add(uint64_t key, uint32_t slot) {
    if (count_ == items_.size()) items_.push_back({0, 0, std::make_unique<Block>()});
    Item& added = items_[count_++];
    added.key = key;
    slots_[added.slot = slot] = {key, added.block.get()};
    if (4 * count_ > slots_.size()) {
      slots_.assign(2 * slots_.size(), {});
      for (Item& item : std::span(items_).first(count_))
        slots_[item.slot = slot_for(item.key)] = {item.key, item.block.get()};
    }
    return *added.block;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(64);
  std::vector<Item> items_;
  size_t count_ = 0;
};

}  // namespace ptxemu
