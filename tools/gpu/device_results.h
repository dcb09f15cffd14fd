// The device's runs that a diff asks for: from a GPU if there is one, and else from the capture.
//
// The runs of launch N are the attachment "device-N". Each is a frame that holds a DeviceRun, and then a
// frame for each of its patches.
#pragma once

#include <map>
#include <string>

#include "emulator/capture/writer.h"
#include "tools/gpu/device/gpu.h"
#include "tools/gpu/subject.h"

namespace ptxemu::gpu {

struct DeviceRun {
  std::string question;
  std::string device;
  LogLayout layout;  // if the kernel was instrumented
  uint64_t patches = 0;
  JobResult outcome;

  static auto fields(auto& it) { return std::tie(it.question, it.device, it.layout, it.patches, it.outcome); }
};

struct DeviceOptions {
  bool record = false;
  uint32_t timeout_seconds = kUsualTimeoutSeconds;
};

// For one launch.
class DeviceResults {
 public:
  DeviceResults(const Subject& subject, Gpu& gpu, DeviceOptions options)
      : subject_(subject), gpu_(gpu), options_(options) {}

  static bool are_recorded(const capture::Capture& capture, const capture::CapturedLaunch& launch);
  // The name of the GPU that they came from; empty if they cannot be read.
  static std::string recorded_device(const capture::Capture& capture, const capture::CapturedLaunch& launch);

  Result<DeviceRun> first_run();
  Result<DeviceRun> second_run() { return plain("run again", subject_.job().optimize); }
  Result<DeviceRun> unoptimized() { return plain("run at -O0", false); }
  // The question names the instrumentation in recordings. `instrument` is called only if there is a GPU.
  Result<DeviceRun> instrumented(const std::string& question,
                                 const std::function<Instrumented()>& instrument);

  Result<void> save();  // what has been asked, if it is to be recorded

 private:
  Result<DeviceRun> plain(const std::string& question, bool optimize);
  Result<DeviceRun> ask(const std::string& question, const std::function<Job(LogLayout&)>& make_job);
  Result<DeviceRun> recall(const std::string& question) const;
  Result<void> record(DeviceRun& answer);

  const Subject& subject_;
  Gpu& gpu_;
  DeviceOptions options_;
  std::optional<capture::AttachmentWriter> recording_;
  std::optional<Error> recording_error_;
};

}  // namespace ptxemu::gpu
