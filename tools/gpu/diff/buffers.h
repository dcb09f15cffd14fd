#pragma once

#include "tools/gpu/diff/comparison.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {

// Compares outcomes of one launch, buffer by buffer.
class BufferComparer {
 public:
  BufferComparer(const Subject& subject, const EmulatorOptions& emulator, std::optional<uint64_t> tolerance);

  // Of each buffer that either has changed. Memory has no types: they come from the kernel's signature, or
  // else from the instructions that store to the buffer.
  Result<std::vector<BufferDiff>> compare(const JobResult& emulator, const JobResult& device);
  Result<bool> agree(const JobResult& emulator, const JobResult& device);

  size_t region_of(const BufferDiff& buffer) const;

 private:
  Result<void> learn_types(const std::vector<size_t>& regions, const JobResult& emulator,
                           const JobResult& device);

  const Subject& subject_;
  const EmulatorOptions& emulator_;
  const std::optional<uint64_t> tolerance_;
  std::vector<ptx::Type> types_;  // by region; None until one is known
};

}  // namespace ptxemu::gpu
