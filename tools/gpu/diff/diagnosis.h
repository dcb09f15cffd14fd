// Experiments that tell why a launch gave different results on the two machines.
#pragma once

#include "tools/gpu/device_results.h"
#include "tools/gpu/diff/buffers.h"

namespace ptxemu::gpu {

struct Mismatch {
  const Subject& subject;
  const EmulatorOptions& emulator;
  DeviceResults& device;
  BufferComparer& comparer;
  const JobResult& ours;
  const JobResult& theirs;
  const std::vector<BufferDiff>& buffers;
  std::optional<uint64_t> cta;  // to look at, in place of the one that wrote the first element that differs
};

Diagnosis explain(const Mismatch& mismatch);

}  // namespace ptxemu::gpu
