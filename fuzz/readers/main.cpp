// libFuzzer's entry points. READER names a function of readers.h, and MUTATOR one of mutators.h.
#include <cstdint>

#include "fuzz/readers/mutators.h"
#include "fuzz/readers/readers.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  ptxemu::fuzz::READER({data, size});
  return 0;
}

#ifdef MUTATOR
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  const auto mutant = seed % 8 != 0 ? ptxemu::fuzz::MUTATOR({data, size}, random) : std::nullopt;
  return mutant ? mutant->copy(data, most) : LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(data), size, most);
}
#endif
