#pragma once

#include "emulator/common/basics.h"
#include "emulator/ir/program.h"
#include "emulator/jit/plan.h"
#include "support/result.h"

namespace ptxemu::jit {

// What code is specialised for.
struct Target {
  Dim3 block;
  bool has_shadows = false;  // memory may hold poison
  bool has_avx512 = false;   // or else AVX2

  bool operator==(const Target&) const = default;
};

// Fails if the routine is too large to be worth LLVM's time.
Result<Plan> translate(const Program& program, const Routine& routine, const Target& target);

}  // namespace ptxemu::jit
