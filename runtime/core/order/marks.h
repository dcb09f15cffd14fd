// Which operations have touched which bytes, for as long as a later one could conflict with them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "runtime/core/order/byte_set.h"
#include "runtime/core/order/touch.h"

namespace ptxemu::runtime {

struct Mark {
  TouchRef touch;
  ByteSet bytes;
};
using MarkedPage = std::vector<Mark>;

// For one thread at a time. A page stays where it is until prune() or clear().
class Marks {
 public:
  MarkedPage& page_at(uint64_t address);
  // Visits the pages of a range that have marks, each with its address and the range's bytes in it.
  void for_each_page(uint64_t start, uint64_t bytes,
                     const std::function<void(uint64_t, MarkedPage&, const ByteSet&)>& visit);
  void forget(uint64_t start, uint64_t bytes);
  // Drops the empty pages around a range. Freed addresses are not used again soon, so they would pile up.
  void prune(uint64_t start, uint64_t bytes);
  void clear();

 private:
  static constexpr uint64_t kChunkPages = 64;
  static constexpr uint64_t kChunkBytes = kChunkPages * kMarkedPageBytes;
  using Chunk = std::array<MarkedPage, kChunkPages>;

  std::map<uint64_t, Chunk> chunks_;  // by address
  std::array<std::pair<uint64_t, Chunk*>, 61> recent_{};
};

}  // namespace ptxemu::runtime
