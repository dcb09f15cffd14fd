#pragma once

#include <optional>

#include "emulator/machine/exec/worker_pool.h"
#include "emulator/machine/memory/memory.h"

namespace ptxemu {

// Runs a library's code, and tells the memory's listeners of each operation. Returns the fault that a device
// would have had, if any.
std::optional<Fault> run_library_code(const LibraryCode& code, const HostCallRef& call, DeviceMemory& memory,
                                      const PoisonPolicy& policy, WorkerPool& workers);

Loan lend(const Tensor& tensor, DeviceMemory& memory);

}  // namespace ptxemu
