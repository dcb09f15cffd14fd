// The emulator's front door: one device, with its checks and recorders.
//
// The CUDA runtime, the C++ library and the commands each assemble one, so an option means the same in all.
// They differ in what they add: the runtime has streams, and so brings the stream-order check as a listener.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "emulator/capture/writer.h"
#include "emulator/checks/leaks.h"
#include "emulator/emulator.h"
#include "emulator/record/recorder.h"

namespace ptxemu {

namespace capture {
class Capturer;
}

struct SessionOptions {
  EmulatorOptions emulator;
  KindSet checks;
  bool reports_every_leak = false;  // see report_leaks
  trace::TraceOptions trace;        // its selection narrows captures and replays too
  std::string capture;              // a folder; empty for none

  void track_what_is_needed();  // turns on the poison that the checks and the recordings need
};

class Session final : ListensAs<LaunchListener> {
 public:
  // Without a sink, there are no checks. The listeners hear of each event before the checks do. All must
  // outlive it.
  Session(SessionOptions options, FindingSink* findings, const Listeners& listeners = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  const SessionOptions& options() const { return options_; }
  Emulator& emulator() { return emulator_; }

  // Before anything else happens, to the file or folder that the options name.
  Result<void> start_trace(trace::ProcessContext context);
  Result<void> start_capture(capture::ProcessContext context);
  bool is_recording() const { return trace_ || capture_; }
  // Some of the kernels that ran, if the options' selection left nothing to record.
  std::set<std::string> unrecorded_kernels();

  void finish(Ownership owned = {});  // reports leaks, and closes the recordings
  void abandon();                     // for a child of fork, which must leave its parent's files alone

 private:
  void on_launch(const std::shared_ptr<const Launch>& launch) override;

  const SessionOptions options_;
  FindingSink* const findings_;
  std::vector<std::unique_ptr<Listener>> checks_;
  std::unique_ptr<trace::Recorder> trace_;
  std::unique_ptr<capture::Capturer> capture_;
  std::mutex mutex_;
  bool has_recorded_ = false;
  std::set<std::string> unrecorded_;
  Emulator emulator_;  // last, since it calls the rest
};

}  // namespace ptxemu
