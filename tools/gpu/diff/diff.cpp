#include "tools/gpu/diff/diff.h"

#include <algorithm>

#include "emulator/record/selection.h"
#include "support/command_error.h"
#include "tools/gpu/device/faults.h"
#include "tools/gpu/diff/diagnosis.h"

namespace ptxemu::gpu {

LaunchDiff Differ::compare(const capture::CapturedLaunch& launch) {
  LaunchDiff diff{.number = launch.config.number, .kernel = launch.kernel};
  std::optional<Subject> subject;
  std::optional<DeviceResults> device;
  try {
    subject.emplace(capture_, launch, replayer_);
    compare(*subject, device.emplace(*subject, gpu_, options_.device), diff);
  } catch (const CommandError& error) {
    diff.why_not_compared = error.message;
  }
  if (device) must(device->save());
  return diff;
}

void Differ::compare(const Subject& subject, DeviceResults& device, LaunchDiff& diff) {
  const DeviceRun answer = must(device.first_run());
  const JobResult ours = must(subject.emulate(replayer_));
  if (ours.fault == fault_name(Fault::Unsupported))
    throw CommandError("it has an instruction that the emulator cannot run; `ptxemu replay` names it");
  const JobResult& theirs = answer.outcome;
  diff.device = answer.device;
  diff.emulator_fault = ours.fault;
  diff.device_fault = theirs.fault;

  BufferComparer comparer(subject, options_.emulator, options_.tolerance);
  if (ours.fault.empty() && theirs.fault.empty()) diff.buffers = must(comparer.compare(ours, theirs));
  const bool same = ours.fault == theirs.fault && std::ranges::none_of(diff.buffers, &BufferDiff::differing);
  diff.verdict = same ? Verdict::Same : Verdict::Different;
  if (!same && explained_kernels_.insert(diff.kernel).second) {
    const auto cta = options_.block ? trace::index_of(*options_.block, subject.job().grid) : std::nullopt;
    diff.diagnosis = explain({subject, options_.emulator, device, comparer, ours, theirs, diff.buffers, cta});
  }
}

}  // namespace ptxemu::gpu
