// Runs what is queued on streams, asynchronously to the host.
//
// The device does one operation at a time, always the oldest whose edges allow it, so a run repeats. One that
// keeps polling is set aside, with the thread that it runs on, while others have their turn. Host functions
// have a thread of their own, so one that blocks holds up only what comes after it.
//
// With a seed, operations gather in a batch until the host waits for one. The batch then runs in an order
// that the seed picks, which so depends on the program's calls and not on their timing.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "runtime/core/operation.h"
#include "runtime/core/stream.h"

namespace ptxemu::runtime {

class Scheduler {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Scheduler(uint64_t seed = 0, OrderListener* listener = nullptr)
      : seed_(seed), listener_(listener) {}
  ~Scheduler();

  // Of several operations, the first must come before the rest and the last after them. If there is a
  // listener and one names host memory, this returns only when the device has done what it can.
  void submit(Stream& stream, const Operations& operations);
  OperationRef submit(Stream& stream, OperationRef operation);

  // These two are for the operation that is running. This one makes what waits for it wait for more,
  void continue_with(const Operations& operations);
  // and this one says that it cannot go on until something else has happened.
  void let_others_run();

  // From now on the host can tell, without a call, how far the device has got. So a batch does not wait long.
  void expose_to_host();

  // All that is submitted in this context from now on comes after the operation.
  void hold_back(const DriverContext* context, OperationRef operation);

  // What must end before a stream, a context or the device counts as complete.
  Operations outstanding(const Stream& stream) const;
  Operations outstanding(const DriverContext* context) const;
  Operations outstanding() const;

  bool are_done(const Operations& operations);
  void wait(const Operations& operations, Progress seen = Progress::Done);
  void wait_for_all(const DriverContext* context);  // whoever submitted it
  // For our own sake. The program learns nothing from it, so it orders nothing.
  void wait_unseen(const Operations& operations);
  bool is_idle() const;
  // Waits for all that is queued now, except what a host function holds up.
  void settle();
  // The same for a thread that is crashing: it gives up in time, and blocks on nothing.
  void settle_before(Clock::time_point deadline);

  static bool in_host_function();

 private:
  enum Unit : uint8_t { kDevice, kHost, kUnits };
  using Lock = std::unique_lock<std::mutex>;

  struct ByRank {
    bool operator()(const OperationRef& a, const OperationRef& b) const { return a->rank < b->rank; }
  };
  struct Engine {
    std::set<OperationRef, ByRank> ready;
    OperationRef running;
    std::deque<OperationRef> set_aside;
    size_t workers = 0;
  };
  struct Tail {
    OperationRef last;
    const DriverContext* context = nullptr;
    bool blocks_legacy = false;  // and the legacy stream has yet to wait for it
  };
  // What a context's streams wait for.
  struct Fences {
    OperationRef blocking;  // the legacy stream's last
    OperationRef all;
  };

  static Unit unit_of(const Operation& operation);
  void order(Stream& stream, const OperationRef& first, const OperationRef& last);
  void admit(const OperationRef& operation, uint64_t batch, uint64_t salt);
  bool gathers() const;
  void release_batch();
  OperationRef next_for(Unit unit) const;
  bool device_has_work(uint64_t up_to_submission) const;
  void keep_pace(Lock& lock, const Operation& last);
  void execute(Lock& lock, const OperationRef& operation);
  void wake_workers();
  void stay_awake(Lock& lock) const;
  void serve(Unit unit);

  const uint64_t seed_;
  OrderListener* const listener_;

  mutable std::mutex mutex_;
  std::condition_variable work_came_;
  std::condition_variable progressed_;
  std::condition_variable room_came_;
  std::condition_variable awaited_is_done_;
  std::vector<const Operation*> awaited_;
  std::atomic<uint64_t> changes_ = 0;  // counts submissions and ends
  std::array<Engine, kUnits> engines_;
  std::multiset<uint64_t> pending_;  // the submission of each operation that is not done
  std::map<uint64_t, Tail> tails_;   // by stream, until the host has waited for them
  std::map<const DriverContext*, Fences> fences_;
  uint64_t submissions_ = 0;
  uint64_t admitted_ = 0;
  uint64_t open_batch_ = 1;  // it is named after its first submission
  bool exposed_ = false;
  Clock::duration batch_patience_ = std::chrono::milliseconds(500);
  std::vector<std::thread> workers_;
  bool stopping_ = false;
};

}  // namespace ptxemu::runtime
