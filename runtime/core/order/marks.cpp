#include "runtime/core/order/marks.h"

#include <algorithm>

namespace ptxemu::runtime {

MarkedPage& Marks::page_at(uint64_t address) {
  const uint64_t start = address - address % kChunkBytes;
  auto& [known_start, chunk] = recent_[address / kChunkBytes % recent_.size()];
  if (chunk == nullptr || known_start != start) {
    known_start = start;
    chunk = &chunks_[start];
  }
  return (*chunk)[address / kMarkedPageBytes % kChunkPages];
}

void Marks::for_each_page(uint64_t start, uint64_t bytes,
                          const std::function<void(uint64_t, MarkedPage&, const ByteSet&)>& visit) {
  const uint64_t end = start + bytes;
  for (auto chunk = chunks_.lower_bound(start - start % kChunkBytes);
       chunk != chunks_.end() && chunk->first < end; ++chunk) {
    for (uint64_t i = 0; i < kChunkPages; ++i) {
      const uint64_t page = chunk->first + i * kMarkedPageBytes;
      const uint64_t first = std::max(start, page);
      const uint64_t last = std::min(end, page + kMarkedPageBytes);
      if (first >= last || chunk->second[i].empty()) continue;
      ByteSet inside;
      inside.add(first - page, last - first);
      visit(page, chunk->second[i], inside);
    }
  }
}

void Marks::forget(uint64_t start, uint64_t bytes) {
  for_each_page(start, bytes, [](uint64_t, MarkedPage& page, const ByteSet& inside) {
    MarkedPage kept;
    for (Mark& mark : page) {
      if (mark.bytes.remove(inside)) kept.push_back(std::move(mark));
    }
    page = std::move(kept);
  });
}

void Marks::prune(uint64_t start, uint64_t bytes) {
  auto chunk = chunks_.lower_bound(start - start % kChunkBytes);
  while (chunk != chunks_.end() && chunk->first < start + bytes) {
    recent_[chunk->first / kChunkBytes % recent_.size()] = {};
    chunk = std::ranges::all_of(chunk->second, &MarkedPage::empty) ? chunks_.erase(chunk) : std::next(chunk);
  }
}

void Marks::clear() {
  chunks_.clear();
  recent_ = {};
}

}  // namespace ptxemu::runtime
