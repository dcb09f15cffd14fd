// Views of memory as characters, which is how files and hashes take it.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

namespace ptxemu {

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <class T>
std::string_view object_bytes(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace ptxemu
