// Compares two states of a buffer, element by element.
#pragma once

#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

// Fills in all but the name and address. The tolerance is for floats; without one, any bit counts.
// Pointers to shared or local memory, or to code, are each machine's own affair and never differ.
BufferDiff compare_elements(ptx::Type type, std::string_view emulator, std::string_view device,
                            std::optional<uint64_t> tolerance);

}  // namespace ptxemu::gpu
