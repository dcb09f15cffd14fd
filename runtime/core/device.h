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

#include "emulator/session.h"
#include "runtime/core/action.h"
#include "runtime/core/driver_contexts.h"
#include "runtime/core/graph/capture.h"
#include "runtime/core/graph/memory.h"
#include "runtime/core/handle_table.h"
#include "runtime/core/reporting/finding_log.h"
#include "runtime/core/scheduler.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

class Executable;
class StreamOrderCheck;

// Safe from any thread.
class Device {
 public:
  Device(const SessionOptions& options, FindingLog& log);
  ~Device();

  Session& session() { return session_; }
  Emulator& emulator() { return session_.emulator(); }
  Scheduler& scheduler() { return scheduler_; }
  FindingLog& log() { return log_; }
  HandleTable<Stream>& streams() { return streams_; }
  HandleTable<Event>& events() { return events_; }
  HandleTable<Pool>& pools() { return pools_; }

  std::recursive_mutex& graph_mutex() { return graph_mutex_; }  // for every graph, and these:
  HandleTable<Graph>& graphs() { return graphs_; }              // those that the program owns
  HandleTable<Executable>& executables() { return executables_; }
  UserReferences& user_objects() { return user_objects_; }
  Captures& captures() { return captures_; }
  GraphMemory& graph_memory() { return graph_memory_; }

  std::shared_ptr<Stream> legacy_stream(DriverContext& context);
  std::shared_ptr<Stream> make_stream(DriverContext& context, Stream::Kind kind, int priority = 0);

  ApiResult<LoadedKernel> load(const std::shared_ptr<Function>& function, const HostCallRef& call,
                               const DriverContext* context = nullptr);
  void note_skipped(const std::string& kernel, const HostCallRef& call);

  // Puts an action on a stream, or in the graph that it is capturing: then the result is null.
  ApiResult<OperationRef> enqueue(Stream& stream, Action action, const HostCallRef& call, EdgeKind edge = {});
  ApiResult<> record(Stream& stream, const std::shared_ptr<Event>& event);
  ApiResult<> wait(Stream& stream, const std::shared_ptr<Event>& event);
  // These are never captured. The first is dropped if a kernel has faulted before its turn.
  OperationRef submit(Stream& stream, const HostCallRef& call, std::function<void()> work,
                      bool names_host_memory = false);
  void run(const LibraryCode& code, const HostCallRef& call);  // for such work
  // It comes after all that the context has been given, and holds up no stream.
  OperationRef submit_after_all(DriverContext& context, OperationRef operation);
  void submit_allocation(Stream& stream,
                         const AllocationRef& allocation);  // other streams must wait for this
  void submit_callback(Stream& stream, const HostCallRef& call, std::function<void(Status)> function);

  // For whoever submits operations by itself. It holds the mutex from preparing them until it has.
  std::mutex& submit_mutex() { return submit_mutex_; }
  OperationRef prepare(Action action, uint64_t stream, const HostCallRef& call);
  // While the result lives, nobody can tell how many launches are ahead. So they get numbers as they start.
  std::shared_ptr<const void> number_late();

  ApiResult<> synchronize(const Operations& operations, Progress seen = Progress::Done);
  ApiResult<> synchronize(const DriverContext& context);
  ApiResult<> block_if_asked(const Stream& stream);  // after a launch, by CUDA_LAUNCH_BLOCKING
  ApiResult<> query(const Operations& operations);   // NotReady, or as synchronize()

  // The current context's cudaLimitStackSize, for each thread.
  static uint64_t stack_limit_bytes();
  static void set_stack_limit_bytes(uint64_t bytes);

  // For work that a GPU would do and we cannot. No program should go on with what that leaves unwritten.
  void fail_later_waits(Status status);

  Status sticky_error() const { return sticky_error_; }  // as far as the host knows
  bool has_faulted() const { return fault_ != Status::Success; }
  bool fails_waits() const { return has_faulted() || gap_ != Status::Success; }
  void fault(Status status);  // for an operation that is no kernel

  void finish_work();    // at exit, where nobody is left to be given an error
  void release_ended();  // all that belongs to contexts that have ended; a fault stays

 private:
  ApiResult<> end_wait();
  class Exposure;

  bool names_host_memory(const Action& action);
  OperationRef make_for(Action action, uint64_t stream, const HostCallRef& call);
  OperationRef prepare_launch(KernelAction action);
  OperationRef prepare_work(Work work, const HostCallRef& call, std::function<void()> run);
  OperationRef prepare_callback(const HostCallRef& call, std::function<void(Status)> function);
  void run(const LoadedKernel& kernel, const LaunchConfig& config);
  void print_kernel_output();

  FindingLog& log_;
  std::unique_ptr<StreamOrderCheck> order_check_;  // null unless it is wanted
  std::unique_ptr<Exposure> exposure_;
  Session session_;
  HandleTable<Stream> streams_;
  HandleTable<Event> events_;
  HandleTable<Pool> pools_;
  std::atomic<uint64_t> streams_made_ = 0;
  std::atomic<bool> may_overlap_;  // work on one stream with that on another
  std::mutex legacy_streams_mutex_;
  std::map<const DriverContext*, std::shared_ptr<Stream>> legacy_streams_;

  std::recursive_mutex graph_mutex_;
  HandleTable<Graph> graphs_;
  HandleTable<Executable> executables_;
  UserReferences user_objects_;
  Captures captures_{graph_mutex_};
  GraphMemory graph_memory_{emulator().memory()};

  std::mutex submit_mutex_;  // keeps launches' numbers in their order in the queue
  std::atomic<uint64_t> launches_ = 0;

  std::atomic<Status> gap_ = Status::Success;
  std::atomic<Status> fault_ = Status::Success;
  std::atomic<Status> sticky_error_ = Status::Success;
  std::mutex mutex_;  // for the rest
  std::weak_ptr<const void> late_numbering_;
  EntryId fault_finding_ = EntryId::None;   // explains the fault
  EntryId unseen_finding_ = EntryId::None;  // says that no call returned it
  unsigned skipped_ = 0;
  std::string standard_output_;
  std::string standard_error_;

  Scheduler scheduler_;  // last, so that its workers stop first
};

}  // namespace ptxemu::runtime
