// The emulated GPU as a host sees it: streams, events, launches, and the error that sticks.
//
// A fault, like a kernel's printf, reaches the host only when the host synchronises. What a program sees
// therefore does not depend on how fast the worker was.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "emulator/emulator.h"
#include "runtime/core/finding_log.h"
#include "runtime/core/handle_table.h"
#include "runtime/core/kernel_limits.h"
#include "runtime/core/scheduler.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

class Event {
 public:
  explicit Event(bool is_timed) : is_timed_(is_timed) {}

  bool is_timed() const { return is_timed_; }
  void set_last_record(OperationRef record);
  OperationRef last_record() const;  // null if there was none

 private:
  const bool is_timed_;
  mutable std::mutex mutex_;
  OperationRef last_record_;
};

// Safe from any thread.
class Device {
 public:
  Device(const EmulatorOptions& options, const KindSet& checks, FindingLog& log);
  ~Device();

  Emulator& emulator() { return emulator_; }
  Scheduler& scheduler() { return scheduler_; }
  FindingLog& log() { return log_; }
  HandleTable<Stream>& streams() { return streams_; }
  HandleTable<Event>& events() { return events_; }

  const std::shared_ptr<Stream>& legacy_stream() const { return legacy_stream_; }
  std::shared_ptr<Stream> make_stream(Stream::Kind kind, int priority = 0);

  Outcome<LoadedKernel> load(const std::shared_ptr<Function>& function, const HostCallRef& call);
  void launch(Stream& stream, LoadedKernel kernel, LaunchConfig config);  // numbers it too
  void note_skipped(const std::string& kernel, const HostCallRef& call);

  // Queues a copy or the like, which is dropped if a kernel has faulted before its turn.
  OperationRef submit(Stream& stream, const HostCallRef& call, std::function<void()> work);
  void submit_host_function(Stream& stream, std::function<void(Status)> function);

  Outcome<> synchronize(const std::vector<OperationRef>& operations);
  Outcome<> synchronize() { return synchronize(scheduler_.outstanding()); }
  Outcome<> query(const std::vector<OperationRef>& operations);  // NotReady, or as synchronize()

  Status sticky_error() const { return sticky_error_; }  // as far as the host knows
  bool has_faulted() const { return fault_ != Status::Success; }

  void finish_work();  // at exit, where nobody is left to be given an error
  void reset();

 private:
  void run(const LoadedKernel& kernel, const LaunchConfig& config);
  void print_kernel_output();

  FindingLog& log_;
  std::vector<std::unique_ptr<Observer>> observers_;
  Emulator emulator_;
  HandleTable<Stream> streams_;
  HandleTable<Event> events_;
  std::atomic<uint64_t> streams_made_ = 0;
  std::shared_ptr<Stream> legacy_stream_ = make_stream(Stream::Kind::Legacy);

  std::mutex launch_mutex_;  // keeps launches' numbers in their order in the queue
  uint64_t launches_ = 0;

  std::atomic<Status> fault_ = Status::Success;
  std::atomic<Status> sticky_error_ = Status::Success;
  std::mutex mutex_;                        // for the rest
  EntryId fault_finding_ = EntryId::None;   // explains the fault
  EntryId unseen_finding_ = EntryId::None;  // says that no call returned it
  unsigned skipped_ = 0;
  std::string standard_output_;
  std::string standard_error_;

  Scheduler scheduler_;  // last, so that its workers stop first
};

}  // namespace ptxemu::runtime
