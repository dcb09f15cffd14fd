// Ops that lowering adds around instructions, or makes of them itself.
#pragma once

#include <cstdint>
#include <string_view>

#include "emulator/isa/semantics.h"

namespace ptxemu::isa {

// Bits of no particular type. They may be a float, so a result made of them can be watched.
template <class C>
struct Bits {
  C bits;
};

// ---- Values (movement.cpp) ----

Semantics copy(const OpInfo& info);  // the sources' bytes, end to end, to the results
Semantics narrow();                  // from a 64-bit register
Semantics widen(bool is_signed);     // to one
Semantics negate(ptx::Type type);    // a predicate, or a float as an operand of fma
Semantics predicate_to_byte();
Semantics byte_to_predicate();
Semantics frame_address(uint64_t offset, Width width);
Semantics read_clock(unsigned shift);  // the CTA's cycle count, shifted right

// ---- Memory (memory.cpp) ----

Semantics transfer(const OpInfo& info);  // a load or a store, as its dataflow says

// ---- Control (control.cpp). Lowering puts the distance to a target in the op's mode. ----

Semantics jump();
Semantics branch(bool negated);  // on the predicate in the op's first slot
Semantics indexed_branch();
Semantics join();  // where lanes that fall through may meet others
Semantics poll();  // at the head of a loop that may be waiting for another thread
Semantics call();
Semantics indirect_call();
Semantics leave();
Semantics exit();
Semantics misaligned_parameter();  // reports the access that follows
Semantics unsupported();

// These run `OpInfo::body` for the lanes whose guard is true. The second is for ops that may not fall
// through.
const Op* run_guarded(Warp& warp, const Op* op);
const Op* run_guarded_control(Warp& warp, const Op* op);
// Runs `OpInfo::body`, but only in a careful step.
const Op* run_supervised(Warp& warp, const Op* op);

// ---- Across lanes (collective.cpp) ----

Semantics warp_barrier();  // its source is the mask of the lanes that must come

// ---- Functions that the device provides (system_calls.cpp) ----

Semantics system_call(std::string_view name, const Signature& signature);

}  // namespace ptxemu::isa
