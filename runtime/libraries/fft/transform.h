// Fourier transforms of up to three dimensions, by pocketfft.
#pragma once

#include <vector>

#include "runtime/libraries/view.h"

namespace ptxemu::libraries {

// A batch of arrays. Its axes go from the fastest to the batch's.
struct Signals {
  std::byte* data;
  ElementType type;
  std::vector<Axis> axes;
};

// `count` of them, from the `first`. The two sides may be one place. If one is real, the other has half of
// its first axis, plus one. Nothing is normalised.
void transform(const Signals& to, const Signals& from, bool is_forward, uint64_t first, uint64_t count);

}  // namespace ptxemu::libraries
