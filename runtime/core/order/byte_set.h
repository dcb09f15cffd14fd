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

  bool empty() const { return first_ == end_; }
  std::optional<uint64_t> first_shared_with(const ByteSet& other) const {
    return first_ < other.end_ && other.first_ < end_ ? first_in_both(other) : std::nullopt;
  }
  void for_each_run(const Visit& visit) const;  // in order; one may end where the next starts

 private:
  ByteMap::Page bits() const;
  void assign(const ByteMap::Page& bits);
  std::optional<uint64_t> first_in_both(const ByteSet& other) const;

  uint32_t first_ = 0;  // these two bound it
  uint32_t end_ = 0;
  std::unique_ptr<ByteMap::Page> bits_;  // null if it has all between them
};

}  // namespace ptxemu::runtime
