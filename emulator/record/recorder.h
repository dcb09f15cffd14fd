// The listener that writes a trace.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "emulator/common/host_stack.h"
#include "emulator/machine/events/listener.h"
#include "emulator/record/selection.h"
#include "support/result.h"

namespace ptxemu::trace {

constexpr uint64_t kLeastLimitBytes = 64 << 10;

struct TraceOptions {
  std::string path;  // empty for no trace
  uint64_t limit_bytes = uint64_t{1} << 30;
  Selection selection;
};

// What a recorder needs from the process that it lives in.
struct ProcessContext {
  std::string options;
  std::vector<std::string> command;
  std::function<HostStack(const HostCall&)> resolve;  // called once for each distinct stack, one at a time
  std::function<void(const std::string&)> warn;
  std::function<std::optional<std::string>(const std::string& path)> sources;  // if not the disk
  const GpuModel* gpu = &kH100;
};

// Trouble with the file ends the trace with a warning. The run goes on.
class Recorder : public ListensAs<MemoryListener, LaunchListener, InstructionListener> {
 public:
  virtual void finish() = 0;   // writes the index; whatever happens later is not recorded
  virtual void abandon() = 0;  // for a child of fork, which must leave its parent's file alone
};

// Before the processes of a run start: fails now on a path that cannot be used, and clears an older trace.
Result<void> prepare_trace(const TraceOptions& options);

// The first process to call this gets the prepared file, and any other gets PATH.PID. If the file's name
// has %p in it, each process puts its id there.
Result<std::unique_ptr<Recorder>> start_trace(const TraceOptions& options, ProcessContext context);

}  // namespace ptxemu::trace
