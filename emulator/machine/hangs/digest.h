#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "support/bytes.h"

namespace ptxemu {

// Tells, within one run, whether some state has changed.
class Digest {
 public:
  void add(uint64_t number) { value_ = (value_ ^ value_ >> 29 ^ number) * 0x9e37'79b9'7f4a'7c15; }
  void add(std::span<const std::byte> bytes) { add(std::hash<std::string_view>{}(as_text(bytes))); }
  uint64_t value() const { return value_; }

 private:
  uint64_t value_ = 1;
};

}  // namespace ptxemu
