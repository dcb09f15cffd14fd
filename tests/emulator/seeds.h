#pragma once

#include <cstdint>
#include <cstdlib>

namespace ptxemu::test {

struct Seeds {
  uint64_t first = 0;
  uint64_t count = 0;
};

// PTXEMU_SEEDS=FIRST,COUNT chooses others than the first `usual_count`.
inline Seeds chosen_seeds(uint64_t usual_count) {
  char* text = std::getenv("PTXEMU_SEEDS");
  if (text == nullptr) return {0, usual_count};
  const uint64_t first = std::strtoull(text, &text, 10);
  return {first, *text == ',' ? std::strtoull(text + 1, nullptr, 10) : 1};
}

}  // namespace ptxemu::test
