#include "runtime/core/reporting/crash_handler.h"

#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

const DeviceMemory* watched_memory = nullptr;
Scheduler* queued_work = nullptr;
FindingLog* crash_log = nullptr;
pid_t owner = 0;
struct sigaction earlier_action {};

void let_kernels_finish() {
  constexpr std::chrono::seconds kPatience{10};
  // A child of fork has the queue, but not the threads that empty it.
  if (getpid() == owner) queued_work->settle_before(Scheduler::Clock::now() + kPatience);
}

void on_abort(int signal) {
  let_kernels_finish();
  std::signal(signal, SIG_DFL);
  raise(signal);
}

// Allocating is safe enough here: a fault on the device's memory comes from the program's own access, not
// from inside malloc. Looking an address up does not allocate.
void on_segmentation_fault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;  // not sent by kill()
  if (is_fault) {
    const auto finding = host_access_finding(*watched_memory, reinterpret_cast<uintptr_t>(info->si_addr),
                                             static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP]);
    if (finding) crash_log->record(*finding);
  }
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    let_kernels_finish();
    sigaction(signal, &earlier_action, nullptr);  // the instruction faults again
    if (!is_fault) raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

}  // namespace

void explain_crashes(const DeviceMemory& memory, Scheduler& scheduler, FindingLog& log) {
  owner = getpid();
  queued_work = &scheduler;
  watched_memory = &memory;
  crash_log = &log;
  struct sigaction action {};
  action.sa_sigaction = on_segmentation_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &earlier_action);

  struct sigaction on_abort_now {};
  sigaction(SIGABRT, nullptr, &on_abort_now);
  if (on_abort_now.sa_handler == SIG_DFL) std::signal(SIGABRT, on_abort);
}

}  // namespace ptxemu::runtime
