#pragma once

#include <memory>

#include "emulator/ir/program.h"
#include "emulator/isa/semantics.h"
#include "emulator/lower/link.h"
#include "support/result.h"

namespace ptxemu {

struct LoweringOptions {
  // How much of what ptxas does to floating-point code is done here.
  enum class Floats : uint8_t { AsWritten, Simplified, Fused };

  Floats floats = Floats::Fused;
  VectorIsa vectors = VectorIsa::Baseline;
  bool watch_floats = false;
  const GpuModel* gpu = &kH100;
};

// Turns a kernel, and all that it can call, into a program. An instruction that cannot run is no error
// here: it becomes an op that stops the kernel when it is reached.
Result<std::shared_ptr<const Program>> lower_kernel(const std::shared_ptr<const ptx::Module>& module,
                                                    uint32_t kernel, const Symbols& symbols,
                                                    const LoweringOptions& options);

}  // namespace ptxemu
