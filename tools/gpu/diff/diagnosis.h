// Finds why a launch gave different results on the two machines, by experiment.
//
// It runs the device again to see if it repeats, and looks for the first divergent instruction. It then tries
// the program's own faults in turn: a race, undefined behaviour, unwritten memory, hardware state, the order
// of atomics. If none fits, a run at -O0 decides between ptxas's optimisation and a gap in the emulator.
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
