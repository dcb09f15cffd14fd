#pragma once

#include <vector>

#include "tools/gpu/subject.h"

namespace ptxemu::gpu {

// A store that the emulator made.
struct Writer {
  uint64_t cta = 0;
  ptx::Type type = ptx::Type::None;  // of the elements, as far as it tells
  bool depends_on_order = false;     // an atomic that does not commute
};

struct RegionOffset {
  size_t region = 0;
  uint64_t offset = 0;
};

// For each target, the first block that stores to that byte, or else nearest to it in its region. Block 0 if
// none does.
Result<std::vector<Writer>> find_writers(const Subject& subject, const EmulatorOptions& options,
                                         const std::vector<RegionOffset>& targets);

// The type of all that the kernel stores to global memory, if that is one type.
ptx::Type only_stored_type(const Program& program);

}  // namespace ptxemu::gpu
