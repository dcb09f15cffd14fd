// Kernels that could not go on: an unsupported instruction, a deadlock, a stack overflow, a wild jump, a trap
// or a failed assertion.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"
#include "support/text.h"

namespace ptxemu {
namespace {

void list_waiters(const Stop& stop, Finding& finding) {
  std::vector<const Op*> listed;
  for (const Stop::Waiter& waiter : stop.waiters) {
    if (std::ranges::find(listed, waiter.site.op) != listed.end()) continue;
    listed.push_back(waiter.site.op);
    uint64_t threads = 0;
    for (const Stop::Waiter& other : stop.waiters)
      threads += other.site.op == waiter.site.op ? other.lanes.count() : 0;
    finding.related.push_back(
        {"waiter",
         fmt::format("{} here: {}, from {}", stop.interruption != Interruption::None ? "stopped" : "waiting",
                     count_of(threads, "thread"), thread_text(waiter.site, waiter.lanes.first())),
         place_of(waiter.site)});
    if (!waiter.object) continue;
    finding.related.back().message +=
        fmt::format("; the mbarrier at {} {}",
                    element_in(waiter.object, waiter.address, 1, waiter.site.launch.get()), waiter.lack);
  }
}

// An assertion knows its own line, even where the compiler gave its code none, or merged it with another's.
void place_assertion(SourceFrame assertion, std::vector<SourceFrame>& stack) {
  const std::filesystem::path name = std::filesystem::path(assertion.file).filename();
  if (name.empty() || assertion.line == 0) return;
  for (const SourceFrame& frame : stack) {
    if (std::filesystem::path(frame.file).filename() != name) continue;
    if (frame.line == assertion.line) return;
    assertion.file = frame.file;  // which is the whole path
  }
  stack.insert(stack.begin(), std::move(assertion));
}

class StopCheck final : public ListensAs<IncidentListener> {
 public:
  StopCheck(const KindSet& kinds, FindingSink& sink) : kinds_(kinds), sink_(sink) {}

  void on_stop(const Stop& stop) override;

 private:
  KindSet kinds_;
  FindingSink& sink_;
};

void StopCheck::on_stop(const Stop& stop) {
  Finding finding = finding_at(FindingKind::OutOfBounds, stop.site, stop.lane);
  finding.message = stop.reason;
  switch (stop.fault) {
    case Fault::Unsupported:
      finding.kind = FindingKind::Unsupported;
      finding.hint = "this is a gap in ptxemu, or PTX that ptxas would refuse too; the kernel stops here";
      break;
    case Fault::Deadlock:
      finding.kind = FindingKind::Barrier;
      finding.message =
          "deadlock: every thread of the block that has not exited waits for one that cannot come";
      finding.hint = "each thread that a barrier or a *_sync mask names must reach it, or exit";
      if (!stop.reason.empty()) {
        finding.message = stop.reason;
        finding.hint = stop.hint;
      }
      // A device, too, ends a kernel with its program.
      if (stop.interruption == Interruption::Exit) finding.severity = Severity::Warning;
      list_waiters(stop, finding);
      break;
    case Fault::IllegalInstruction:
      finding.kind = FindingKind::Barrier;
      finding.hint = "a block has barriers 0 to 15, and a thread count is a multiple of 32";
      break;
    case Fault::StackOverflow:
      finding.hint =
          "check that the recursion ends, or raise the limit with cudaDeviceSetLimit(cudaLimitStackSize, "
          "...)";
      break;
    case Fault::InvalidPc:
      finding.hint =
          "a host function's address, or an object with virtual functions made on the host, is of no use on "
          "the device";
      break;
    case Fault::Trap:
      finding.kind = FindingKind::Trap;
      finding.message = "a trap stops the kernel";
      finding.hint = "every later call that waits for the device fails with cudaErrorLaunchFailure";
      finding.count = stop.lanes.count();
      break;
    case Fault::Assert:
      finding.kind = FindingKind::Trap;
      finding.message = fmt::format("the assertion `{}` fails, and stops the kernel", stop.reason);
      finding.hint = "every later call that waits for the device fails with cudaErrorAssert";
      finding.count = stop.lanes.count();
      place_assertion(stop.assertion, finding.location.stack);
      break;
    default: return;
  }
  const bool is_always_on = finding.kind == FindingKind::Unsupported || finding.kind == FindingKind::Barrier;
  if (!is_always_on && !kinds_.has(finding.kind)) return;
  finding.related.push_back(launch_note(*stop.site.launch));
  sink_.add(std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_stop_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<StopCheck>(kinds, sink);
}

}  // namespace ptxemu
