#include "runtime/core/scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "emulator/machine/exec/worker_pool.h"
#include "numerics/float_environment.h"
#include "runtime/core/host_waits.h"
#include "runtime/core/interpreter.h"
#include "support/out_of_memory.h"

namespace ptxemu::runtime {
namespace {

using namespace std::chrono_literals;

// A device's queue is finite too. Without a limit, a loop of launches would fill memory.
constexpr size_t kMaxPending = 4096;
constexpr size_t kPendingToResume =
    kMaxPending - 256;  // so that a full queue does not wake the host at each step
constexpr uint64_t kMaxBatch = 256;
// Waking a thread takes longer than a small kernel does.
constexpr auto kTimeToStayAwake = 30us;
// Neither is likely to be waiting for the thread that keeps pace with it, but either may be.
constexpr auto kHostFunctionPatience = 2ms;
constexpr auto kKernelPatience = 60s;
// The host may be meant to watch this one run.
constexpr auto kSignallingKernelPatience = 2s;

thread_local bool is_host_function_thread = false;
thread_local uint64_t first_of_epoch = 0;  // submission

bool is_done(const OperationRef& operation) { return !operation || operation->done; }

void block(const std::function<void()>& wait) {
  Interpreter* script = interpreter;
  script != nullptr ? script->while_blocked(wait) : wait();
}

// Work that another thread queued during this one's epoch may pass on what that thread has waited for.
void hear_through(const Operations& operations) {
  const auto is_news = [](const OperationRef& it) {
    return it && it->submission > first_of_epoch && !is_current(it->epoch);
  };
  if (std::ranges::any_of(operations, is_news)) end_epoch();
}

HostEpoch epoch_after(const Operations& earlier, uint64_t submission) {
  hear_through(earlier);
  thread_local HostEpoch last{};
  const HostEpoch epoch = current_epoch();
  if (std::exchange(last, epoch) != epoch) first_of_epoch = submission;
  return epoch;
}

// SplitMix64.
uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = a + (b + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

// The program's signals must go to its own threads, which may be waiting for them.
std::thread start_worker(std::function<void()> body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const numerics::DefaultFloatEnvironment float_environment;
  std::thread thread = start_thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace

Scheduler::~Scheduler() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  work_came_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

Scheduler::Unit Scheduler::unit_of(const Operation& operation) {
  return operation.work == Work::HostFunction ? kHost : kDevice;
}

bool Scheduler::in_host_function() { return is_host_function_thread; }

OperationRef Scheduler::submit(Stream& stream, OperationRef operation) {
  submit(stream, Operations{operation});
  return operation;
}

void Scheduler::submit(Stream& stream, const Operations& operations) {
  if (listener_ != nullptr) listener_->on_host_call();
  Lock lock(mutex_);
  // A batch is small, unless it holds a graph; so this does not make the order depend on timing.
  if (pending_.size() >= kMaxPending)
    room_came_.wait(lock, [&] { return pending_.size() <= kPendingToResume; });
  const uint64_t submission = ++submissions_;
  order(stream, operations.front(), operations.back());
  const HostEpoch epoch = epoch_after(operations.front()->after, submission);

  // Half of the batches let whole streams overtake each other, and the rest shuffle single operations.
  const uint64_t dice = mix(seed_, open_batch_);
  uint64_t index = 0;
  for (const OperationRef& operation : operations) {
    operation->submission = submission;
    operation->stream = stream.id;
    operation->epoch = epoch;
    operation->in_graph = operations.size() > 1;
    const bool by_stream = dice % 2 == 0 && !operation->in_graph;
    admit(operation, gathers() ? open_batch_ : submission,
          by_stream ? mix(dice, stream.id) : mix(mix(dice, submission), index++));
  }
  if (!gathers() || submission - open_batch_ == kMaxBatch || operations.size() > kMaxBatch) release_batch();

  ++changes_;
  const OperationRef& last = operations.back();
  if (pending_.size() == 1 && last->work == Work::Brief && next_for(kDevice)) return execute(lock, last);
  wake_workers();
  if (listener_ != nullptr && std::ranges::any_of(operations, &Operation::names_host_memory))
    keep_pace(lock, *last);
}

// CUDA Runtime API, "Stream synchronization behavior": the legacy stream and the blocking ones wait for
// each other.
void Scheduler::order(Stream& stream, const OperationRef& first, const OperationRef& last) {
  first->after.push_back(std::exchange(stream.last, last));
  Fences& fences = fences_[stream.context];
  if (fences.all) first->after.push_back(fences.all);
  if (stream.kind == Stream::Kind::Legacy) {
    for (auto& [id, tail] : tails_) {
      if (tail.blocks_legacy && tail.context == stream.context)
        first->after.push_back(std::exchange(tail.last, nullptr));
    }
    std::erase_if(tails_, [](const auto& entry) { return !entry.second.last; });
    fences.blocking = last;
  } else if (stream.kind == Stream::Kind::Blocking) {
    first->after.push_back(fences.blocking);
  }
  tails_[stream.id] = {last, stream.context, stream.kind == Stream::Kind::Blocking};
}

void Scheduler::hold_back(const DriverContext* context, OperationRef operation) {
  const Lock lock(mutex_);
  fences_[context].all = std::move(operation);
}

void Scheduler::admit(const OperationRef& operation, uint64_t batch, uint64_t salt) {
  operation->rank = {batch, seed_ == 0 ? 0 : salt, ++admitted_};
  pending_.insert(operation->submission);
  for (const OperationRef& earlier : operation->after) {
    if (is_done(earlier)) continue;
    ++operation->unmet;
    earlier->dependents.push_back(operation);
  }
  if (operation->unmet == 0) engines_[unit_of(*operation)].ready.insert(operation);
}

void Scheduler::continue_with(const Operations& operations) {
  const Lock lock(mutex_);
  const OperationRef running = engines_[kDevice].running;
  for (const OperationRef& dependent : running->dependents)
    std::ranges::replace(dependent->after, running, operations.back());
  operations.back()->dependents = std::exchange(running->dependents, {});
  operations.front()->after.push_back(running);
  uint64_t index = 0;
  for (const OperationRef& operation : operations) {
    operation->submission = running->submission;
    operation->stream = running->stream;
    operation->in_graph = true;
    admit(operation, std::get<0>(running->rank), mix(std::get<1>(running->rank), index++));
  }
}

void Scheduler::let_others_run() {
  Lock lock(mutex_);
  Engine& device = engines_[kDevice];
  if (!std::exchange(device.running->stalled, true)) progressed_.notify_all();
  const OperationRef mine = std::exchange(device.running, nullptr);
  device.set_aside.push_back(mine);
  const auto is_my_turn = [&] {
    return !device.running && !next_for(kDevice) && device.set_aside[0] == mine;
  };
  if (!is_my_turn() || device.workers <= device.set_aside.size()) wake_workers();
  work_came_.wait(lock, is_my_turn);
  device.set_aside.pop_front();
  device.running = mine;
}

void Scheduler::expose_to_host() {
  const Lock lock(mutex_);
  if (std::exchange(exposed_, true)) return;
  release_batch();
}

bool Scheduler::gathers() const { return seed_ != 0 && (listener_ == nullptr || !exposed_); }

void Scheduler::release_batch() {
  const bool held_some = seed_ != 0 && open_batch_ <= submissions_;
  open_batch_ = submissions_ + 1;
  if (held_some) work_came_.notify_all();
}

// Null if the unit is busy, or has nothing that it may start.
OperationRef Scheduler::next_for(Unit unit) const {
  const Engine& engine = engines_[unit];
  if (engine.running || engine.ready.empty()) return nullptr;
  const OperationRef& first = *engine.ready.begin();
  return std::get<0>(first->rank) < open_batch_ ? first : nullptr;
}

Operations Scheduler::outstanding(const Stream& stream) const {
  const Lock lock(mutex_);
  Operations operations{stream.last};
  if (stream.kind != Stream::Kind::Legacy) return operations;
  for (const auto& [id, tail] : tails_) {
    if (tail.blocks_legacy && tail.context == stream.context) operations.push_back(tail.last);
  }
  return operations;
}

Operations Scheduler::outstanding(const DriverContext* context) const {
  const Lock lock(mutex_);
  Operations operations;
  for (const auto& [id, tail] : tails_) {
    if (tail.context == context) operations.push_back(tail.last);
  }
  return operations;
}

Operations Scheduler::outstanding() const {
  const Lock lock(mutex_);
  Operations operations;
  for (const auto& [id, tail] : tails_) operations.push_back(tail.last);
  return operations;
}

bool Scheduler::are_done(const Operations& operations) {
  const Lock lock(mutex_);
  release_batch();
  return std::ranges::all_of(operations, is_done);
}

bool Scheduler::is_idle() const {
  const Lock lock(mutex_);
  return pending_.empty();
}

void Scheduler::wait_unseen(const Operations& operations) {
  if (are_done(operations)) return;
  block([&] {
    Lock lock(mutex_);
    for (const OperationRef& operation : operations) {
      if (is_done(operation)) continue;
      const HostWait waiting;
      stay_awake(lock);
      awaited_.push_back(operation.get());
      awaited_is_done_.wait(lock, [&] { return operation->done; });
      awaited_.erase(std::ranges::find(awaited_, operation.get()));
    }
  });
}

void Scheduler::wait(const Operations& operations, Progress seen) {
  hear_through(operations);
  wait_unseen(operations);
  Lock lock(mutex_);
  const uint64_t next_submission = submissions_ + 1;
  lock.unlock();
  if (listener_ != nullptr) listener_->on_host_wait(operations, seen, next_submission);
  if (seen != Progress::Done) return;
  lock.lock();
  for (const OperationRef& operation : operations) {
    const auto tail = operation ? tails_.find(operation->stream) : tails_.end();
    if (tail != tails_.end() && tail->second.last == operation) tails_.erase(tail);
  }
}

void Scheduler::wait_for_all(const DriverContext* context) {
  Operations meant = outstanding(context);
  end_epoch();
  const auto is_meant = [](const OperationRef& it) { return !it || !is_ongoing(it->epoch); };
  const auto rest = std::stable_partition(meant.begin(), meant.end(), is_meant);
  const Operations by_chance(rest, meant.end());
  meant.erase(rest, meant.end());
  wait(meant);
  if (listener_ != nullptr) listener_->on_host_call();
  if (by_chance.empty()) return;
  wait_unseen(by_chance);
  Lock lock(mutex_);
  const uint64_t next_submission = submissions_ + 1;
  lock.unlock();
  if (listener_ != nullptr) listener_->on_chance_wait(by_chance, next_submission);
}

bool Scheduler::device_has_work(uint64_t up_to_submission) const {
  const auto counts = [&](const OperationRef& operation) {
    return operation && operation->submission <= up_to_submission;
  };
  const Engine& device = engines_[kDevice];
  return counts(device.running) || std::ranges::any_of(device.ready, counts) ||
         std::ranges::any_of(device.set_aside, counts);
}

void Scheduler::settle() {
  block([&] {
    Lock lock(mutex_);
    release_batch();
    const HostWait waiting;
    progressed_.wait(lock, [&, last = submissions_] { return !device_has_work(last); });
  });
}

void Scheduler::settle_before(Clock::time_point deadline) {
  while (Clock::now() < deadline) {
    if (const Lock lock(mutex_, std::try_to_lock); lock) {
      release_batch();
      if (!device_has_work(UINT64_MAX)) return;
    }
    std::this_thread::sleep_for(1ms);
  }
}

// Returns when `last` is done, or is held up by something that may be waiting for the host.
void Scheduler::keep_pace(Lock& lock, const Operation& last) {
  const auto is_moving = [&](const Engine& engine) {
    return engine.running
               ? !engine.running->stalled || (&engine == &engines_[kDevice] && !engine.ready.empty())
               : !engine.ready.empty();
  };
  const auto has_patience = [&, start = Clock::now()] {
    const OperationRef& kernel = engines_[kDevice].running;
    return Clock::now() - start <
           (kernel && kernel->may_signal_host ? kSignallingKernelPatience : kKernelPatience);
  };
  while (!last.done && std::ranges::any_of(engines_, is_moving) && has_patience()) {
    const OperationRef function = engines_[kHost].running;
    const auto patience =
        engines_[kHost].running || !engines_[kHost].ready.empty() ? kHostFunctionPatience : 200ms;
    const bool timed_out = progressed_.wait_for(lock, patience) == std::cv_status::timeout;
    if (timed_out && function) function->stalled = true;
  }
}

void Scheduler::execute(Lock& lock, const OperationRef& operation) {
  Engine& engine = engines_[unit_of(*operation)];
  engine.ready.erase(operation);
  engine.running = operation;
  const uint64_t oldest_pending = *pending_.begin();
  const uint64_t next_submission = submissions_ + 1;
  lock.unlock();

  if (listener_ != nullptr) listener_->on_start(*operation, oldest_pending, next_submission);
  operation->after.clear();  // or a stream's whole history would stay alive
  if (const auto run = std::exchange(operation->run, nullptr)) run();
  if (listener_ != nullptr) listener_->on_end(*operation);

  lock.lock();
  engine.running = nullptr;
  operation->done = true;
  operation->end_time = Clock::now();
  pending_.erase(pending_.find(operation->submission));
  for (const OperationRef& dependent : std::exchange(operation->dependents, {})) {
    if (--dependent->unmet == 0) engines_[unit_of(*dependent)].ready.insert(dependent);
  }
  ++changes_;
  progressed_.notify_all();
  if (std::ranges::find(awaited_, operation.get()) != awaited_.end()) awaited_is_done_.notify_all();
  if (pending_.size() == kPendingToResume) room_came_.notify_all();
  if (!pending_.empty()) wake_workers();
}

// Lets go of the lock until an operation comes or ends, but only for a moment.
void Scheduler::stay_awake(Lock& lock) const {
  static const bool has_other_cores = WorkerPool(0).threads() > 1;
  if (!has_other_cores) return;
  const uint64_t seen = changes_;
  lock.unlock();
  for (const auto deadline = Clock::now() + kTimeToStayAwake; Clock::now() < deadline;
       __builtin_ia32_pause()) {
    if (changes_ != seen && lock.try_lock()) return;
  }
  lock.lock();
}

// An operation that is set aside keeps its thread, so there must be one more.
void Scheduler::wake_workers() {
  for (const Unit unit : {kDevice, kHost}) {
    Engine& engine = engines_[unit];
    if (engine.ready.empty() || engine.workers > engine.set_aside.size()) continue;
    ++engine.workers;
    workers_.push_back(start_worker([this, unit] { serve(unit); }));
  }
  work_came_.notify_all();
}

void Scheduler::serve(Unit unit) {
  is_host_function_thread = unit == kHost;
  if (unit == kDevice) mark_device_thread();
  Lock lock(mutex_);
  while (!stopping_) {
    if (const OperationRef next = next_for(unit)) {
      execute(lock, next);
      if (unit == kDevice && pending_.empty()) stay_awake(lock);
    } else if (!exposed_ || open_batch_ > submissions_) {
      work_came_.wait(lock);
    } else {
      // The host may be watching memory instead of calling us.
      const uint64_t seen = submissions_;
      const auto stirred = [&] {
        return stopping_ || submissions_ != seen || open_batch_ > seen || next_for(unit);
      };
      if (work_came_.wait_for(lock, batch_patience_, stirred)) continue;
      batch_patience_ = std::max<Clock::duration>(batch_patience_ / 2, 2ms);
      release_batch();
    }
  }
}

}  // namespace ptxemu::runtime
