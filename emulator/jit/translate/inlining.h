// A call of a function without branches or lasting effects becomes part of its caller's tracelet. If that
// bails out, the interpreter makes the call afresh, so no frame ever has to be built from terms.
#pragma once

#include "emulator/jit/translate/tracelet.h"

namespace ptxemu::jit {

// Returns whether the tracelet goes on past the call.
bool inline_call(TraceletWriter& out, const Op& call);
// For any other call. Where the lanes agree on its address, the few functions that fit are inlined side by
// side.
void end_with_call(TraceletWriter& out, const Op& call);

}  // namespace ptxemu::jit
