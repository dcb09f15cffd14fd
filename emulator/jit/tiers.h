// Decides when a routine is worth compiling, and keeps the code.
#pragma once

#include <memory>
#include <unordered_map>

#include "emulator/machine/exec/accelerator.h"
#include "emulator/machine/exec/launch_context.h"
#include "emulator/machine/exec/vectors.h"
#include "support/result.h"

namespace ptxemu::jit {

class Specialisation;

class Tiers {
 public:
  // An eager one compiles every routine of a kernel before the kernel starts.
  Tiers(VectorIsa vectors, bool eager) : vectors_(vectors), eager_(eager) {}

  // Null if the launch must be interpreted. Only an eager one fails. For one thread at a time.
  Result<std::shared_ptr<Accelerator>> accelerator_for(const LaunchContext& context);

 private:
  VectorIsa vectors_;
  bool eager_;
  std::unordered_multimap<const Program*, std::shared_ptr<Specialisation>> specialisations_;
  size_t sweep_at_ = 0;
};

}  // namespace ptxemu::jit
