// The operating system's accesses to a guarded page do not fault: the call fails. So the C library's
// functions that hand it a buffer borrow that from the guard.
#pragma once

#include <vector>

#include "runtime/core/order/host_guard.h"
#include "runtime/core/order/libc_hooks.h"

namespace ptxemu::runtime {

// The guard must last as long as the process.
std::vector<Hook> io_hooks(HostGuard& guard);

}  // namespace ptxemu::runtime
