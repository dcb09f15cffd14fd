#pragma once

#include <memory>
#include <unordered_map>

#include "emulator/machine/memory/memory.h"
#include "frontend/module.h"
#include "support/result.h"

namespace ptxemu {

// Where a module's global and constant variables are. One that is only declared has no entry.
using Symbols = std::unordered_map<const ptx::Variable*, AllocationRef>;

// Allocates and initialises the variables, but for those that have their names among `placed`. On failure
// none is left allocated.
Result<Symbols> link_variables(const ptx::Module& module, DeviceMemory& memory, const HostCallRef& call,
                               std::vector<AllocationRef> placed);

std::vector<AllocationRef> in_order_of_definition(const ptx::Module& module, const Symbols& symbols);

}  // namespace ptxemu
