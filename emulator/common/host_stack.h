#pragma once

#include <cstddef>
#include <vector>

#include "frontend/source_map.h"

namespace ptxemu {

// Where a host call came from, in source lines.
struct HostStack {
  std::vector<SourceFrame> frames;  // innermost first
  size_t own = 0;                   // the user's innermost
};

}  // namespace ptxemu
