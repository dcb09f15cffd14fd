// What is known, before a kernel runs, of how a value differs from lane to lane.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "emulator/common/lanes.h"

namespace ptxemu::jit {

using Pattern = std::array<int64_t, kWarpSize>;

// A value that is not varying is a base, which is one number for the warp, plus a fixed pattern. Thread
// indices are so, and most of what is computed from them.
struct Shape {
  bool varying = false;
  const Pattern* pattern = nullptr;      // null if all lanes are alike; equal patterns are one object
  uint8_t zeros = 0;                     // low bits of the base that are known to be zero
  std::optional<uint64_t> constant;      // the base
  bool from_frame = false;               // it was computed from the address of something in a frame
  std::optional<uint64_t> frame_offset;  // the base, less the start of the routine's frame

  bool uniform() const { return !varying && pattern == nullptr; }
  std::optional<uint64_t> number() const { return uniform() ? constant : std::nullopt; }
  int64_t at(unsigned lane) const { return pattern != nullptr ? (*pattern)[lane] : 0; }
  bool operator==(const Shape&) const = default;
};

inline constexpr Shape kVarying{.varying = true};

// What holds of a value that may be either.
inline Shape meet(const Shape& a, const Shape& b) {
  if (a.varying || b.varying || a.pattern != b.pattern) return kVarying;
  return {false,
          a.pattern,
          std::min(a.zeros, b.zeros),
          a.constant == b.constant ? a.constant : std::nullopt,
          a.from_frame || b.from_frame,
          a.frame_offset == b.frame_offset ? a.frame_offset : std::nullopt};
}

}  // namespace ptxemu::jit
