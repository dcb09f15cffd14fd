#pragma once

#include <fmt/core.h>

#include <cstdint>

namespace ptxemu {

// The size of a grid, cluster or block, or a place in one.
struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t count() const { return uint64_t{x} * y * z; }
  // The coordinates of the `index`th element, with x running fastest.
  Dim3 at(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }
  bool fits_in(const Dim3& most) const {
    return x - 1 < most.x && y - 1 < most.y && z - 1 < most.z;
  }  // and is not empty
  bool operator==(const Dim3&) const = default;
};

}  // namespace ptxemu

// As "(4,2,1)".
template <>
struct fmt::formatter<ptxemu::Dim3> {
  static constexpr auto parse(format_parse_context& context) { return context.begin(); }
  template <class Context>
  static auto format(const ptxemu::Dim3& at, Context& context) {
    return fmt::format_to(context.out(), "({},{},{})", at.x, at.y, at.z);
  }
};
