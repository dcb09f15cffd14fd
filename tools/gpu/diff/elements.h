// Compares two states of a buffer, element by element.
#pragma once

#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

// The two zeros are no distance apart, and neither are two NaNs.
uint64_t distance_between(ptx::Type type, uint64_t a, uint64_t b);

// Fills in all but the name and address. The tolerance is for floats; without one, any bit counts.
// Pointers to shared or local memory, or to code, are each machine's own affair and never differ.
BufferDiff compare_elements(ptx::Type type, std::string_view emulator, std::string_view device,
                            std::optional<uint64_t> tolerance);

// What a kernel's parameter points to, as its mangled name tells: f16 for `const __half2*`. None if that is
// not a number or a vector of numbers.
ptx::Type pointee_of(const std::string& mangled_kernel, size_t parameter);

}  // namespace ptxemu::gpu
