#pragma once

#include "tools/gpu/diff/comparison.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {

struct LogVerdict {
  std::optional<Divergence> divergence;
  bool overflowed = false;  // the log ended before the block did
};

// Runs the launch on the emulator, holds one block's results against the device's log of them, and finds the
// first disagreement that goes on to a store or a branch.
Result<LogVerdict> compare_with_log(const Subject& subject, const EmulatorOptions& options, uint64_t cta,
                                    const LogLayout& layout, std::string log);

}  // namespace ptxemu::gpu
