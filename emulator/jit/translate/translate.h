#pragma once

#include "emulator/common/basics.h"
#include "emulator/ir/program.h"
#include "emulator/jit/plan.h"
#include "support/result.h"

namespace ptxemu::jit {

// What code is specialised for.
struct Target {
  Dim3 block;
  bool has_shadows = false;   // memory may hold poison
  bool has_avx512 = false;    // or else AVX2
  bool shows_births = false;  // a listener must hear of every NaN and infinity, however short its life
  bool logs = false;          // its accesses, for a Survey
  bool is_heard = false;      // by access listeners
  OpSet heard;                // the ops that they are expected to hear of
  OpSet muted;                // see repeats.h
  // The code may run while registers hold poison, and a tracelet that bails out has a twin: see suspicion.h.
  bool minds_poison = false;

  bool operator==(const Target&) const = default;
};

// Fails if the routine is too large to be worth LLVM's time.
Result<Plan> translate(const Program& program, const Routine& routine, const Target& target);

}  // namespace ptxemu::jit
