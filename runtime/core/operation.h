// One thing for the device to do, and what it comes after. Streams, events and graphs all become these.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "emulator/common/basics.h"
#include "runtime/core/host_epoch.h"

namespace ptxemu::runtime {

struct OperationTime;
struct Operation;
using OperationRef = std::shared_ptr<Operation>;
using Operations = std::vector<OperationRef>;

enum class Work : uint8_t {
  Kernel,
  Brief,  // ends by itself, so an idle device lets the caller do it at once
  HostFunction,
};

struct Operation {
  Work work = Work::Brief;
  std::function<void()> run;  // null for one that only orders others
  HostCallRef call;
  Operations after;                // emptied when it starts; null ones count as done
  bool waits_unseen = false;       // for those, only so that runs repeat
  bool names_host_memory = false;  // pinned, managed or registered
  bool may_signal_host = false;    // before it ends
  bool may_start_early = false;    // a programmatic dependent launch

  // The rest is the scheduler's.
  uint64_t submission = 0;  // counts from 1; the operations of a graph's launch share one
  uint64_t stream = 0;
  HostEpoch epoch{};  // in which it was submitted
  bool in_graph = false;
  std::tuple<uint64_t, uint64_t, uint64_t> rank;  // of those that are ready, the lowest runs first
  size_t unmet = 0;
  Operations dependents;
  bool stalled = false;  // it has waited for something outside itself
  bool done = false;
  std::chrono::steady_clock::time_point end_time;
  std::shared_ptr<OperationTime> time;  // the listener's
};

inline OperationRef make_operation(Work work, std::function<void()> run, HostCallRef call = nullptr) {
  return std::make_shared<Operation>(Operation{work, std::move(run), std::move(call)});
}

// A copy from pageable memory returns once it is staged.
enum class Progress : uint8_t { Started, Done };

// Hears what is ordered after what.
class OrderListener {
 public:
  virtual ~OrderListener() = default;

  virtual void on_host_call() = 0;  // that submits or waits, on the thread that makes it
  // These two come on the thread that runs the operation. None is pending from before `oldest_pending`.
  virtual void on_start(Operation& operation, uint64_t oldest_pending, uint64_t next_submission) = 0;
  virtual void on_end(Operation& operation) = 0;
  // The host has learnt so much of these, before it made `next_submission`.
  virtual void on_host_wait(const Operations& operations, Progress progress, uint64_t next_submission) = 0;
  // The same of a wait that took these in by chance. Their own thread learns nothing from it.
  virtual void on_chance_wait(const Operations& operations, uint64_t next_submission) = 0;
};

}  // namespace ptxemu::runtime
