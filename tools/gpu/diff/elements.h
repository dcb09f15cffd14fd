// Compares two states of a buffer, element by element.
#pragma once

#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

// Fills in all but the name and address. The tolerance is for floats; without one, any bit counts. Pointers
// to shared or local memory, or to code, are not compared, since each machine has its own addresses for
// those.
BufferDiff compare_elements(ptx::Type type, std::string_view emulator, std::string_view device,
                            std::optional<uint64_t> tolerance);

}  // namespace ptxemu::gpu
