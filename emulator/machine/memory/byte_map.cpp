#include "emulator/machine/memory/byte_map.h"

#include <mutex>

namespace ptxemu {
namespace {

// The next launch probably needs as many again, and fresh memory is slow to come by.
template <class Chunk>
struct SpareChunks {
  static constexpr size_t kMost = 2048;

  static SpareChunks& get() {
    static SpareChunks& spares = *new SpareChunks;
    return spares;
  }

  std::mutex mutex;
  std::vector<std::unique_ptr<Chunk>> chunks;
};

}  // namespace

void ByteMap::cover(uint64_t start, uint64_t bytes) {
  first_page_ = start / kPageBytes;
  chunks_ = std::vector<std::atomic<Chunk*>>(((start + bytes) / kPageBytes - first_page_) / kChunkPages + 1);
}

ByteMap::Chunk* ByteMap::add_chunk(uint64_t index) {
  auto& spares = SpareChunks<Chunk>::get();
  const std::lock_guard lock(spares.mutex);
  if (Chunk* made = chunks_[index].load(std::memory_order_relaxed)) return made;
  if (spares.chunks.empty()) spares.chunks.push_back(std::make_unique_for_overwrite<Chunk>());
  Chunk* chunk = spares.chunks.back().release();
  spares.chunks.pop_back();
  chunk->is_used = {};
  chunks_[index].store(chunk, std::memory_order_release);
  return chunk;
}

void ByteMap::delete_chunks() {
  if (chunks_.empty()) return;
  auto& spares = SpareChunks<Chunk>::get();
  const std::lock_guard lock(spares.mutex);
  for (const std::atomic<Chunk*>& slot : chunks_) {
    std::unique_ptr<Chunk> chunk(slot.load(std::memory_order_relaxed));
    if (chunk && spares.chunks.size() < spares.kMost) spares.chunks.push_back(std::move(chunk));
  }
}

}  // namespace ptxemu
