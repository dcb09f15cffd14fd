// cuRAND's sequences. Each is made by many threads, whose numbers it interleaves.
#pragma once

#include <cstdint>
#include <memory>

namespace ptxemu::libraries {

enum class Distribution : uint8_t { Bits, Uniform, Normal };

class Engine {
 public:
  virtual ~Engine() = default;
  // Wide values have 64 bits. Normal ones have a mean of 0 and a deviation of 1.
  virtual void fill(Distribution distribution, bool is_wide, void* values, uint64_t count) = 0;
};

// These two make normal values in pairs.
std::shared_ptr<Engine> make_xorwow(uint64_t seed, uint64_t offset);
std::shared_ptr<Engine> make_mrg32k3a(uint64_t seed, uint64_t offset, bool is_legacy);

std::shared_ptr<Engine> make_philox(uint64_t seed, uint64_t offset);
std::shared_ptr<Engine> make_mtgp32(uint64_t seed, bool is_legacy);

constexpr unsigned kSobolDimensions = 3667;  // as many of Joe and Kuo's as Boost has
template <class Word>
std::shared_ptr<Engine> make_sobol(unsigned dimensions, uint64_t offset);
// A word for each bit, for each dimension in turn.
template <class Word>
void fill_sobol_directions(Word* directions, unsigned dimensions);

}  // namespace ptxemu::libraries
