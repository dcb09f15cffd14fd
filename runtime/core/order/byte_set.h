#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "support/bits.h"

namespace ptxemu::runtime {

inline constexpr uint64_t kMarkedPageBytes = 1024;

// Some of a page's bytes. It takes a bit for each word, until it holds part of one.
class ByteSet {
 public:
  using Visit = std::function<void(uint64_t first, uint64_t count)>;

  void add(uint64_t first, uint64_t count) {
    if (!bytes_ && (first | count) % kWordBytes == 0)
      return set(words_, first / kWordBytes, count / kWordBytes);
    set(bytes_ ? *bytes_ : refine(), first, count);
  }
  void add(const ByteSet& other);
  bool remove(const ByteSet& other);  // false if none is left

  bool empty() const;
  std::optional<uint64_t> first_shared_with(const ByteSet& other) const;
  void for_each_run(const Visit& visit) const;  // in order; one may end where the next starts

 private:
  static constexpr uint64_t kWordBytes = 4;
  using WordBits = std::array<uint64_t, kMarkedPageBytes / kWordBytes / 64>;
  using ByteBits = std::array<uint64_t, kMarkedPageBytes / 64>;

  static void set(auto& bits, uint64_t first, uint64_t count) {
    for (const uint64_t end = first + count; first < end; first = (first | 63) + 1)
      bits[first / 64] |= low_bits(end - first) << first % 64;
  }
  ByteBits byte_bits() const;
  ByteBits& refine();

  WordBits words_{};
  std::unique_ptr<ByteBits> bytes_;  // in their place
};

}  // namespace ptxemu::runtime
