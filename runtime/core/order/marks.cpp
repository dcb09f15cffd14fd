#include "runtime/core/order/marks.h"

#include <algorithm>
#include <bit>

namespace ptxemu::runtime {

bool ByteSet::remove(const ByteSet& other) {
  uint64_t left = 0;
  for (size_t i = 0; i < words_.size(); ++i) left |= words_[i] &= ~other.words_[i];
  return left != 0;
}

std::optional<uint64_t> ByteSet::first_shared_with(const ByteSet& other) const {
  for (size_t i = 0; i < words_.size(); ++i) {
    if (const uint64_t shared = words_[i] & other.words_[i]; shared != 0)
      return i * 64 + std::countr_zero(shared);
  }
  return std::nullopt;
}

void ByteSet::for_each_run(const std::function<void(uint64_t, uint64_t)>& visit) const {
  for (size_t i = 0; i < words_.size(); ++i) {
    for (uint64_t word = words_[i]; word != 0;) {
      const unsigned first = std::countr_zero(word);
      const unsigned count = std::countr_one(word >> first);
      visit(i * 64 + first, count);
      word &= ~low_bits(first + count);
    }
  }
}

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

void Marks::clear() {
  chunks_.clear();
  recent_ = {};
}

}  // namespace ptxemu::runtime
