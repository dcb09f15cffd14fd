// The ops that reach a frame's memory at a place that their lanes agree on.
#pragma once

#include "emulator/jit/translate/formulas.h"
#include "emulator/jit/translate/tracelet.h"

namespace ptxemu::jit {

Term frame_address(TraceletWriter& out, const Op& op);
// These are empty, or false, if the op is no such access.
Results load_local(TraceletWriter& out, const OpInfo& info);
bool hold_local_store(TraceletWriter& out, const OpInfo& info);
bool write_local_store(TraceletWriter& out, const OpInfo& info);  // ends the tracelet

}  // namespace ptxemu::jit
