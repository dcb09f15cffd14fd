#include "emulator/machine/exec/worker_pool.h"

#include <sched.h>

#include <algorithm>
#include <csignal>

#include "support/out_of_memory.h"

namespace ptxemu {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

WorkerPool::WorkerPool(unsigned threads) : threads_(threads != 0 ? threads : usable_cores()) {}

WorkerPool::~WorkerPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  work_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void WorkerPool::run(unsigned helpers, const std::function<void()>& job) {
  helpers = std::min(helpers, threads_ - 1);
  if (helpers == 0) return job();

  std::unique_lock lock(mutex_);
  while (workers_.size() < helpers) workers_.push_back(start_thread([this] { serve(); }));
  job_ = &job;
  openings_ = helpers;
  lock.unlock();
  work_.notify_all();
  exit_if_out_of_memory(job);  // the others are using what an exception would destroy
  lock.lock();
  openings_ = 0;
  idle_.wait(lock, [this] { return busy_ == 0; });
}

void WorkerPool::serve() {
  // The program's signals are for the program's threads.
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_lock lock(mutex_);
  while (true) {
    work_.wait(lock, [this] { return closing_ || openings_ != 0; });
    if (closing_) return;
    --openings_;
    ++busy_;
    lock.unlock();
    (*job_)();
    lock.lock();
    if (--busy_ == 0) idle_.notify_one();
  }
}

}  // namespace ptxemu
