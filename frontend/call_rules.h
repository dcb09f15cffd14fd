// What ptxas objects to in a module's calls only once it generates code. It is not asked, since that is slow,
// and since some of these keep it busy for ever.
//
// It compiles calls in one of two ways. The ABI cannot pass predicates or narrow integers. A module that has
// a function with several results does without the ABI, and so without a stack and without function pointers.
#pragma once

#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu::ptx {

// Only what a kernel can reach counts, unless the module is to be linked.
Result<void> check_calls(const Module& module, bool for_linking);

}  // namespace ptxemu::ptx
