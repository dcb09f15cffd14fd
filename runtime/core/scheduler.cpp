#include "runtime/core/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "runtime/core/default_arithmetic.h"

namespace ptxemu::runtime {

struct Operation {
  uint64_t number = 0;
  uint64_t stream = 0;
  Scheduler::Unit unit = Scheduler::kDevice;
  std::function<void()> run;
  std::vector<OperationRef> after;
  bool done = false;
  Scheduler::Clock::time_point end_time;
};

namespace {

// A device's queue is finite too. Without a limit, a loop of launches would fill memory.
constexpr size_t kMaxPending = 4096;

thread_local bool is_host_function_thread = false;

bool is_done(const OperationRef& operation) { return !operation || operation->done; }

}  // namespace

Scheduler::~Scheduler() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (std::thread& worker : workers_) {
    if (worker.joinable()) worker.join();
  }
}

OperationRef Scheduler::submit(Stream& stream, Work work, std::function<void()> run,
                               const OperationRef& after) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return pending_.size() < kMaxPending; });
  const Unit unit = work == Work::HostFunction ? kHost : kDevice;
  auto operation =
      std::make_shared<Operation>(Operation{++submitted_, stream.id, unit, std::move(run), {after}});
  order(stream, operation);
  pending_.push_back(operation);
  if (work == Work::Brief && pending_.size() == 1) {
    execute(lock, operation);
  } else {
    if (!workers_[unit].joinable()) start_worker(unit);
    changed_.notify_all();
  }
  return operation;
}

// CUDA Runtime API, "Stream synchronization behavior": the legacy stream and the blocking ones wait for
// each other.
void Scheduler::order(Stream& stream, const OperationRef& operation) {
  operation->after.push_back(std::exchange(stream.last, operation));
  if (stream.kind == Stream::Kind::Legacy) {
    for (auto& [id, last] : std::exchange(last_blocking_, {})) operation->after.push_back(std::move(last));
    last_legacy_ = operation;
  } else if (stream.kind == Stream::Kind::Blocking) {
    operation->after.push_back(last_legacy_);
    last_blocking_[stream.id] = operation;
  }
}

std::vector<OperationRef> Scheduler::outstanding(const Stream& stream) const {
  const std::lock_guard lock(mutex_);
  std::vector<OperationRef> operations{stream.last};
  if (stream.kind == Stream::Kind::Legacy) {
    for (const auto& [id, last] : last_blocking_) operations.push_back(last);
  }
  return operations;
}

std::vector<OperationRef> Scheduler::outstanding() const {
  const std::lock_guard lock(mutex_);
  return {pending_.begin(), pending_.end()};
}

bool Scheduler::are_done(const std::vector<OperationRef>& operations) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(operations, is_done);
}

void Scheduler::wait(const std::vector<OperationRef>& operations) {
  std::unique_lock lock(mutex_);
  for (const OperationRef& operation : operations) changed_.wait(lock, [&] { return is_done(operation); });
}

void Scheduler::settle() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&, last = submitted_] {
    const OperationRef next = next_for(kDevice);
    return !next || next->number > last;
  });
}

void Scheduler::settle_before(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && !next_for(kDevice)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

Scheduler::Clock::time_point Scheduler::end_time(const Operation& done) { return done.end_time; }

bool Scheduler::in_host_function() { return is_host_function_thread; }

OperationRef Scheduler::next_for(Unit unit) const {
  const auto next = std::ranges::find_if(pending_, [&](const OperationRef& operation) {
    return operation->unit == unit && std::ranges::all_of(operation->after, is_done);
  });
  return next == pending_.end() ? nullptr : *next;
}

void Scheduler::execute(std::unique_lock<std::mutex>& lock, const OperationRef& operation) {
  busy_[operation->unit] = true;
  operation->after.clear();  // or a stream's whole history would stay alive
  lock.unlock();
  if (const auto run = std::exchange(operation->run, nullptr)) run();
  lock.lock();
  busy_[operation->unit] = false;
  operation->done = true;
  operation->end_time = Clock::now();
  pending_.erase(std::ranges::find(pending_, operation));
  const auto last = last_blocking_.find(operation->stream);
  if (last != last_blocking_.end() && last->second == operation) last_blocking_.erase(last);
  changed_.notify_all();
}

// The program's signals must go to its own threads, which may be waiting for them.
void Scheduler::start_worker(Unit unit) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const DefaultArithmetic arithmetic;
  workers_[unit] = std::thread([this, unit] { serve(unit); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void Scheduler::serve(Unit unit) {
  is_host_function_thread = unit == kHost;
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (const OperationRef next = busy_[unit] ? nullptr : next_for(unit)) {
      execute(lock, next);
    } else {
      changed_.wait(lock);
    }
  }
}

}  // namespace ptxemu::runtime
