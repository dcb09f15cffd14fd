// Views of memory as characters, which is how files and hashes take it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace ptxemu {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Up to eight bytes from `offset` on, as a little-endian number. Those past the end count as zero.
inline uint64_t bits_at(std::string_view bytes, size_t offset, size_t count = sizeof(uint64_t)) {
  uint64_t bits = 0;
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&bits), std::min(count, sizeof bits), offset);
  return bits;
}

template <class T>
std::string_view object_bytes(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace ptxemu
