// Loads and stores whose addresses are a base and a pattern. One test of the base then checks the whole warp.
#pragma once

#include "emulator/jit/translate/formulas.h"
#include "emulator/jit/translate/tracelet.h"

namespace ptxemu::jit {

// Empty if the load is left to its handler.
Results write_load(TraceletWriter& out, const Op& op);
// Ends the tracelet, unless it returns false: then the store is left to its handler.
bool write_store(TraceletWriter& out, const Op& op);

}  // namespace ptxemu::jit
