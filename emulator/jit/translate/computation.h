// The ops that a tracelet can take back.
#pragma once

#include "emulator/jit/translate/tracelet.h"

namespace ptxemu::jit {

bool is_plain(const Op& op);  // it needs no more than its operands to say what it does
// Writes such an op, of the routine or of an inlined call. Returns false if it is some other.
bool compute(TraceletWriter& out, const Op& op);

}  // namespace ptxemu::jit
