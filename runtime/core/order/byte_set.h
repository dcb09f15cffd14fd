#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "emulator/machine/events/footprint.h"

namespace ptxemu::runtime {

inline constexpr uint64_t kMarkedPageBytes = ByteMap::kPageBytes;

// Some of a page's bytes. Most sets are one run, and need no bitmap.
class ByteSet {
 public:
  using Visit = std::function<void(uint64_t first, uint64_t count)>;

  void add(uint64_t first, uint64_t count);
  void add(const ByteMap::Page& bits);
  void add(const ByteSet& other) {
    other.bits_ ? add(*other.bits_) : add(other.first_, other.end_ - other.first_);
  }
  bool remove(const ByteSet& other);  // false if none is left

  bool empty() const { return words_ == 0; }
  bool may_meet(const ByteSet& other) const { return (words_ & other.words_) != 0; }
  std::optional<uint64_t> first_shared_with(const ByteSet& other) const;
  void for_each_run(const Visit& visit) const;  // in order; one may end where the next starts

 private:
  uint64_t word(unsigned index) const;  // one of `words_`
  void need_bits();
  bool take_as_run(const ByteMap::Page& bits);

  uint64_t words_ = 0;  // those of the bitmap that are not zero
  std::unique_ptr<ByteMap::Page> bits_;
  uint32_t first_ = 0;  // these two are the run, if there is no bitmap
  uint32_t end_ = 0;
};

}  // namespace ptxemu::runtime
