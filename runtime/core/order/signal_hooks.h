// The guard's faults must reach its handler, whatever the program does about signals. So SIGSEGV and SIGTRAP
// are never really blocked, and a handler that the program gives for one is called by ours. The program is
// told what it has asked for.
#pragma once

#include <csignal>
#include <vector>

#include "runtime/core/order/libc_hooks.h"

namespace ptxemu::runtime {

using SignalHandler = void (*)(int, siginfo_t*, void*);

std::vector<Hook> signal_hooks();
// Once those are installed. False if a fault could still disturb the program: it runs under a debugger, or
// another thread has blocked the signals already.
bool take_over_signals(SignalHandler on_fault, SignalHandler on_trap);
void pass_on_signal(int signal, siginfo_t* info, void* context);

}  // namespace ptxemu::runtime
