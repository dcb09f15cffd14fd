// Prints a hash of some results' bits, to be compared with a real device's.
#pragma once

#include <cstdint>
#include <cstdio>
#include <vector>

template <class T>
void print_digest(const char* name, const std::vector<T>& values) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  const auto* bytes = reinterpret_cast<const unsigned char*>(values.data());
  for (size_t i = 0; i < values.size() * sizeof(T); ++i) hash = (hash ^ bytes[i]) * 0x100000001b3;
  std::printf("%s of %zu: %016llx\n", name, values.size(), static_cast<unsigned long long>(hash));
}

// Their sum has other bits in another order.
inline std::vector<float> rough_floats(size_t count) {
  std::vector<float> values(count);
  uint32_t state = 1;
  for (float& value : values) value = static_cast<int32_t>(state = state * 1664525 + 1013904223) / 1e6f;
  return values;
}
