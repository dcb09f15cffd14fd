// Runs captured launches on the emulator and on a GPU, each from the same memory, and compares.
#pragma once

#include <set>

#include "tools/gpu/device_results.h"
#include "tools/gpu/diff/comparison.h"

namespace ptxemu::gpu {

struct DiffOptions {
  EmulatorOptions emulator;
  DeviceOptions device;
  std::optional<uint64_t> tolerance;  // in ULP
  std::optional<Dim3> block;          // to instrument
};

class Differ {
 public:
  Differ(const capture::Capture& capture, Gpu& gpu, DiffOptions options)
      : capture_(capture), gpu_(gpu), options_(std::move(options)), replayer_(capture, options_.emulator) {}

  // Throws only if results that were to be recorded cannot be.
  LaunchDiff compare(const capture::CapturedLaunch& launch);

 private:
  void compare(const Subject& subject, DeviceResults& device, LaunchDiff& diff);

  const capture::Capture& capture_;
  Gpu& gpu_;
  const DiffOptions options_;
  capture::Replayer replayer_;
  std::set<std::string> explained_kernels_;
};

}  // namespace ptxemu::gpu
