// The rules that a module can break though it parses and each instruction has a form.
#pragma once

#include <cstdint>

#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu::ptx {

// Its header, what is too new for that, its directives, and the sizes of its parameters, constants and
// locals. A version or a target that is newer than ours breaks no rule: its forms run if we have them.
Result<void> check_rules(const Module& module);

// A generous guess at the registers that one instruction needs at once, so that ptxas cannot spill them.
uint64_t registers_of_widest_instruction(const Function& function);

// Fails if a kernel has more static shared memory than this.
Result<void> check_shared_bytes(const Module& module, uint64_t most);

}  // namespace ptxemu::ptx
