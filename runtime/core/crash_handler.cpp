#include "runtime/core/crash_handler.h"

#include <ucontext.h>

#include <csignal>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

const DeviceMemory* watched_memory = nullptr;
FindingLog* crash_log = nullptr;
struct sigaction earlier_action {};

uintptr_t faulting_instruction(const ucontext_t& context) {
#if defined(__x86_64__)
  return context.uc_mcontext.gregs[REG_RIP];
#else
  return context.uc_mcontext.pc;
#endif
}

// Allocating is safe enough here: a fault on the device's memory comes from the program's own access, not
// from inside malloc. Looking an address up does not allocate.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // not sent by kill()
  if (is_fault) {
    const auto finding = host_access_finding(*watched_memory, reinterpret_cast<uintptr_t>(info->si_addr),
                                             faulting_instruction(*static_cast<ucontext_t*>(context)));
    if (finding) crash_log->record(*finding);
  }
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier_action, nullptr);  // the instruction faults again
    if (!is_fault) raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

}  // namespace

void explain_crashes(const DeviceMemory& memory, FindingLog& log) {
  watched_memory = &memory;
  crash_log = &log;
  struct sigaction action {};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);
}

}  // namespace ptxemu::runtime
