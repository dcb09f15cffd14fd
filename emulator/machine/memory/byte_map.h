// A set of the bytes of one object.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace ptxemu {

class ByteMap {
 public:
  static constexpr uint64_t kPageBytes = 4096;
  using Page = std::array<uint64_t, kPageBytes / 64>;

  ByteMap() = default;
  ByteMap(const ByteMap&) = delete;
  ByteMap& operator=(const ByteMap&) = delete;
  ~ByteMap() { delete_chunks(); }

  void cover(uint64_t start, uint64_t bytes);  // addresses; before anything else
  bool is_covered() const { return !chunks_.empty(); }

  // Pages are named by their addresses over kPageBytes. Threads may use different ones at once.
  Page& page(uint64_t number) {
    const uint64_t index = number - first_page_;
    Chunk* chunk = chunks_[index / kChunkPages].load(std::memory_order_acquire);
    if (chunk == nullptr) chunk = add_chunk(index / kChunkPages);
    if (!chunk->is_used[index % kChunkPages]) {
      chunk->is_used[index % kChunkPages] = true;
      chunk->pages[index % kChunkPages] = {};
    }
    return chunk->pages[index % kChunkPages];
  }
  const Page* find(uint64_t number) const {
    const uint64_t index = number - first_page_;
    const Chunk* chunk = chunks_[index / kChunkPages].load(std::memory_order_acquire);
    return chunk != nullptr && chunk->is_used[index % kChunkPages] ? &chunk->pages[index % kChunkPages]
                                                                   : nullptr;
  }

  template <class Visit>
  void for_each_page(Visit visit) const {
    for (uint64_t chunk = 0; chunk < chunks_.size(); ++chunk) {
      for (uint64_t i = 0; i < kChunkPages && chunks_[chunk].load(std::memory_order_relaxed) != nullptr;
           ++i) {
        const uint64_t number = first_page_ + chunk * kChunkPages + i;
        if (const Page* bits = find(number)) visit(number, *bits);
      }
    }
  }

 private:
  static constexpr uint64_t kChunkPages = 32;
  struct Chunk {
    std::array<bool, kChunkPages> is_used{};
    std::array<Page, kChunkPages> pages;
  };

  Chunk* add_chunk(uint64_t index);
  void delete_chunks();

  uint64_t first_page_ = 0;
  std::vector<std::atomic<Chunk*>> chunks_;
};

}  // namespace ptxemu
