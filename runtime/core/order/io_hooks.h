// The operating system's accesses to a guarded page do not fault: the call fails. So the C library's
// functions that move bytes between a buffer and a file or socket borrow the buffer from the guard.
#pragma once

#include "runtime/core/order/host_guard.h"

namespace ptxemu::runtime {

// For the rest of the process's life, which the guard must share. Until then those functions are untouched.
void hook_io(HostGuard& guard);

}  // namespace ptxemu::runtime
