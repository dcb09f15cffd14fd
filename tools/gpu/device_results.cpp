#include "tools/gpu/device_results.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/record/wire.h"

namespace ptxemu::gpu {
namespace {

constexpr const char* kFirstRun = "run";
constexpr uint64_t kMostLogBytes = uint64_t{4} << 30;

std::string attachment_name(const capture::CapturedLaunch& launch) {
  return fmt::format("device-{}", launch.config.number);
}

Result<void> add_frame(capture::AttachmentWriter& file, const auto& record) {
  return file.add(trace::encode(record));
}

// False at the end of the file.
Result<bool> read_frame(const capture::FrameReader& file, uint64_t& offset, auto& record) {
  const uint64_t start = offset;
  const auto frame = file.next(offset);
  if (!frame) return frame.error();
  if (!*frame) return false;
  trace::RecordReader reader(**frame);
  reader.get(record);
  if (reader.failed()) return file.damage(start, "a device's result cannot be read");
  return true;
}

bool fits(const LogLayout& layout, const Subject& subject) {
  const std::vector<ptx::Function>& functions = subject.module().functions;
  const auto is_in_module = [&](const Probe& probe) {
    return probe.function < functions.size() && probe.instruction < functions[probe.function].body.size();
  };
  return layout.bytes <= kMostLogBytes && std::ranges::all_of(layout.probes, is_in_module) &&
         (layout.probes.empty() || layout.threads == subject.job().block.count());
}

}  // namespace

bool DeviceResults::are_recorded(const capture::Capture& capture, const capture::CapturedLaunch& launch) {
  if (!capture.run().device.empty()) return true;
  const auto file = capture.attachment(attachment_name(launch));
  return !file || *file != nullptr;  // reading a damaged one will say what is wrong with it
}

std::string DeviceResults::recorded_device(const capture::Capture& capture,
                                           const capture::CapturedLaunch& launch) {
  const auto file = capture.attachment(attachment_name(launch));
  uint64_t offset = capture::kFileHeaderBytes;
  DeviceRun first;
  return file && *file != nullptr && read_frame(**file, offset, first) ? first.device : capture.run().device;
}

Result<DeviceRun> DeviceResults::first_run() { return plain(kFirstRun, subject_.job().optimize); }

Result<DeviceRun> DeviceResults::plain(const std::string& question, bool optimize) {
  return ask(question, [&](LogLayout&) {
    Job job = subject_.job();
    job.optimize = optimize;
    return job;
  });
}

Result<DeviceRun> DeviceResults::instrumented(const std::string& question,
                                              const std::function<Instrumented()>& instrument) {
  return ask(question, [&](LogLayout& layout) {
    const Instrumented made = instrument();
    layout = made.layout;
    return subject_.job(made);
  });
}

Result<DeviceRun> DeviceResults::ask(const std::string& question,
                                     const std::function<Job(LogLayout&)>& make_job) {
  const Result<std::string> device = gpu_.name();
  if (!device) return recall(question);
  DeviceRun answer{question, *device};
  Job job = make_job(answer.layout);
  job.timeout_seconds = options_.timeout_seconds;
  Result<JobResult> outcome = gpu_.run(job);
  if (!outcome) return outcome.error();
  answer.outcome = *std::move(outcome);
  if (options_.record && !recording_error_) {
    if (const Result<void> recorded = record(answer); !recorded) recording_error_ = recorded.error();
  }
  return answer;
}

Result<void> DeviceResults::record(DeviceRun& answer) {
  if (!recording_) {
    auto started =
        capture::AttachmentWriter::start(subject_.capture().folder(), attachment_name(subject_.captured()));
    if (!started) return started.error();
    recording_.emplace(*std::move(started));
  }
  std::vector<Patch> patches = std::exchange(answer.outcome.changes, {});
  answer.patches = patches.size();
  Result<void> written = add_frame(*recording_, answer);
  for (const Patch& patch : patches) {
    if (written) written = add_frame(*recording_, patch);
  }
  answer.outcome.changes = std::move(patches);
  return written;
}

Result<void> DeviceResults::save() {
  if (recording_error_) return *recording_error_;
  return recording_ ? recording_->commit() : Result<void>();
}

Result<DeviceRun> DeviceResults::recall(const std::string& question) const {
  const capture::Capture& capture = subject_.capture();
  const auto file = capture.attachment(attachment_name(subject_.captured()));
  if (!file) return file.error();
  for (uint64_t offset = capture::kFileHeaderBytes; *file != nullptr;) {
    DeviceRun answer;
    Result<bool> read = read_frame(**file, offset, answer);
    if (read && !*read) break;
    for (uint64_t left = answer.patches; left != 0 && read && *read; --left)
      read = read_frame(**file, offset, answer.outcome.changes.emplace_back());
    if (!read) return read.error();
    if (!*read || !fits(answer.layout, subject_))
      return (*file)->damage(offset, "a device's result is not whole");
    if (answer.question == question) return answer;
  }
  if (question != kFirstRun || capture.run().device.empty()) {
    return Error{
        ErrorKind::NotFound, {}, "there is no GPU here, and the capture has no recording of this from one"};
  }
  Result<JobResult> outcome = subject_.captured_outcome();
  if (!outcome) return outcome.error();
  return DeviceRun{.question = question, .device = capture.run().device, .outcome = *std::move(outcome)};
}

}  // namespace ptxemu::gpu
