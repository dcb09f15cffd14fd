// Which operations have touched which bytes, for as long as a later one could clash with them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "runtime/core/order/touch.h"
#include "support/bits.h"

namespace ptxemu::runtime {

inline constexpr uint64_t kMarkedPageBytes = 1024;

// A bit for each byte of a page.
class ByteSet {
 public:
  void add(uint64_t first, uint64_t count) {
    for (const uint64_t end = first + count; first < end; first = (first | 63) + 1)
      words_[first / 64] |= low_bits(end - first) << first % 64;
  }

  bool remove(const ByteSet& other);  // false if none is left
  std::optional<uint64_t> first_shared_with(const ByteSet& other) const;
  void for_each_run(const std::function<void(uint64_t first, uint64_t count)>& visit) const;

 private:
  std::array<uint64_t, kMarkedPageBytes / 64> words_{};
};

struct Mark {
  TouchRef touch;
  ByteSet bytes;
};
using MarkedPage = std::vector<Mark>;

// For one thread at a time. A page stays where it is until clear().
class Marks {
 public:
  MarkedPage& page_at(uint64_t address);
  // Visits the pages of a range that have marks, each with its address and the range's bytes in it.
  void for_each_page(uint64_t start, uint64_t bytes,
                     const std::function<void(uint64_t, MarkedPage&, const ByteSet&)>& visit);
  void forget(uint64_t start, uint64_t bytes);
  void clear();

 private:
  static constexpr uint64_t kChunkPages = 64;
  static constexpr uint64_t kChunkBytes = kChunkPages * kMarkedPageBytes;
  using Chunk = std::array<MarkedPage, kChunkPages>;

  std::map<uint64_t, Chunk> chunks_;  // by address
  std::array<std::pair<uint64_t, Chunk*>, 61> recent_{};
};

}  // namespace ptxemu::runtime
