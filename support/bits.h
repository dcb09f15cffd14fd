#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace ptxemu {

template <std::unsigned_integral T>
constexpr T align_up(T value, std::type_identity_t<T> alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

// A mask of the low `count` bits, for any count.
constexpr uint64_t low_bits(unsigned count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// Reads the low `count` bits, 1 to 64 of them, as a signed number.
constexpr int64_t sign_extend(uint64_t value, unsigned count) {
  return static_cast<int64_t>(value << (64 - count)) >> (64 - count);
}

template <std::unsigned_integral T>
constexpr T reverse_bits(T a) {
  for (unsigned width = 4 * sizeof(T); width != 0; width /= 2) {
    const T mask = ~T{0} / ((T{1} << width) + 1);
    a = (a >> width & mask) | (a & mask) << width;
  }
  return a;
}

}  // namespace ptxemu
