// ptxas's own basic blocks, which a product of two registers cannot leave. They are called regions here,
// since they are not PTX's blocks: a jump may join two of those, and an instruction that ptxas expands into
// code with branches splits one.
#pragma once

#include <cstdint>
#include <vector>

#include "frontend/ptxas/analysis.h"

namespace ptxemu::fuse {

bool ends_region(const Analysis& code, uint32_t index);

// A number for each instruction, equal for those of one region.
std::vector<uint32_t> find_regions(const Analysis& code);

}  // namespace ptxemu::fuse
