// What `nvcc --default-stream per-thread` calls in place of a function of either API. It includes none of
// CUDA's headers, whose declarations clash with the tables of entry points.
#pragma once

#include <array>
#include <cstdint>

namespace ptxemu::runtime {

void set_default_stream_per_thread(bool is_per_thread);

// None of these functions takes a float. One that takes fewer words ignores the rest.
template <int (*plain)()>
int per_thread(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
               std::array<uint64_t, 8> on_stack) {
  // Volatile, or Clang sees that the declaration takes no arguments, and drops them.
  const volatile auto function =
      reinterpret_cast<decltype(&per_thread<plain>)>(reinterpret_cast<void (*)()>(plain));
  set_default_stream_per_thread(true);
  const int result = function(a, b, c, d, e, f, on_stack);
  set_default_stream_per_thread(false);
  return result;
}

}  // namespace ptxemu::runtime
