#include "tools/gpu/diff/diff.h"

#include <algorithm>

#include "emulator/record/selection.h"
#include "tools/gpu/device/faults.h"
#include "tools/gpu/diff/diagnosis.h"

namespace ptxemu::gpu {

Result<LaunchDiff> Differ::compare(const capture::CapturedLaunch& launch) {
  LaunchDiff diff{.number = launch.config.number, .kernel = launch.kernel};
  const auto subject = Subject::load(capture_, launch, replayer_);
  if (!subject) {
    diff.why_not_compared = to_string(subject.error());
    return diff;
  }
  DeviceResults device(**subject, gpu_, options_.device);
  if (const Result<void> compared = compare(**subject, device, diff); !compared)
    diff.why_not_compared = to_string(compared.error());
  if (const Result<void> saved = device.save(); !saved) return saved.error();
  return diff;
}

Result<void> Differ::compare(const Subject& subject, DeviceResults& device, LaunchDiff& diff) {
  const Result<DeviceRun> answer = device.first_run();
  if (!answer) return answer.error();
  const Result<JobResult> ours = subject.emulate(replayer_);
  if (!ours) return ours.error();
  if (ours->fault == fault_name(Fault::Unsupported))
    return Error{ErrorKind::Unsupported,
                 {},
                 "it has an instruction that the emulator cannot run; `ptxemu replay` names it"};
  const JobResult& theirs = answer->outcome;
  diff.device = answer->device;
  diff.emulator_fault = ours->fault;
  diff.device_fault = theirs.fault;

  BufferComparer comparer(subject, options_.emulator, options_.tolerance);
  if (ours->fault.empty() && theirs.fault.empty()) {
    auto buffers = comparer.compare(*ours, theirs);
    if (!buffers) return buffers.error();
    diff.buffers = *std::move(buffers);
  }
  const bool same = ours->fault == theirs.fault && std::ranges::none_of(diff.buffers, &BufferDiff::differing);
  diff.verdict = same ? Verdict::Same : Verdict::Different;
  if (!same && explained_kernels_.insert(diff.kernel).second) {
    const auto cta = options_.block ? trace::index_of(*options_.block, subject.job().grid) : std::nullopt;
    diff.diagnosis =
        explain({subject, options_.emulator, device, comparer, *ours, theirs, diff.buffers, cta});
  }
  return {};
}

}  // namespace ptxemu::gpu
