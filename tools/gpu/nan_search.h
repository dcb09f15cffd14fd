#pragma once

#include "emulator/checks/finding.h"
#include "tools/gpu/device/gpu.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {

struct NanSearch {
  std::optional<Finding> finding;

  uint64_t storing_ctas = 0;  // they may only pass on a NaN that they read
  bool output_unchanged = true;
};

// Finds where a NaN that the launch stores to global memory is born, on the GPU alone. Throws if it cannot.
NanSearch search_for_nan(const Subject& subject, Gpu& gpu);

}  // namespace ptxemu::gpu
