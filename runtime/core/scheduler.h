// Runs what is queued on streams, asynchronously to the host.
//
// Streams and events become edges between operations. The device does one operation at a time, always the
// oldest whose edges allow it, so a run repeats. Host functions have a thread of their own, so one that
// blocks holds up only what comes after it.
#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace ptxemu::runtime {

struct Operation;
using OperationRef = std::shared_ptr<Operation>;

struct Stream {
  enum class Kind : uint8_t { Legacy, Blocking, NonBlocking };

  uint64_t id = 0;
  Kind kind = Kind::Blocking;
  int priority = 0;
  OperationRef last;  // the scheduler's
};

enum class Work : uint8_t {
  Kernel,
  Brief,  // ends by itself, so an idle device lets the caller do it at once
  HostFunction,
};

class Scheduler {
 public:
  using Clock = std::chrono::steady_clock;

  ~Scheduler();

  OperationRef submit(Stream& stream, Work work, std::function<void()> run,
                      const OperationRef& after = nullptr);

  // What must end before a stream, or the device, counts as complete.
  std::vector<OperationRef> outstanding(const Stream& stream) const;
  std::vector<OperationRef> outstanding() const;

  bool are_done(const std::vector<OperationRef>& operations) const;
  void wait(const std::vector<OperationRef>& operations);
  // Waits for all that is queued now, except what a host function holds up.
  void settle();

  // The same for a thread that is crashing: it gives up in time, and blocks on nothing.
  void settle_before(Clock::time_point deadline);

  static Clock::time_point end_time(const Operation& done);
  static bool in_host_function();

 private:
  enum Unit : uint8_t { kDevice, kHost, kUnits };

  void order(Stream& stream, const OperationRef& operation);
  OperationRef next_for(Unit unit) const;
  void execute(std::unique_lock<std::mutex>& lock, const OperationRef& operation);
  void start_worker(Unit unit);
  void serve(Unit unit);

  friend struct Operation;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<OperationRef> pending_;  // oldest first, running ones included
  OperationRef last_legacy_;
  std::map<uint64_t, OperationRef> last_blocking_;  // by stream, since `last_legacy_`
  uint64_t submitted_ = 0;
  std::array<bool, kUnits> busy_{};
  std::array<std::thread, kUnits> workers_;
  bool stopping_ = false;
};

}  // namespace ptxemu::runtime
