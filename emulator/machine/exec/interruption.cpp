#include "emulator/machine/exec/interruption.h"

#include <condition_variable>
#include <mutex>

namespace ptxemu {
namespace {

std::atomic<Seconds> time_limit = Seconds::zero();
std::atomic<unsigned> running_launches = 0;

void replace(Interruption from, Interruption to) { pending_interruption.compare_exchange_strong(from, to); }

void keep_time(const std::stop_token& launch_ended) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any ending;
  ending.wait_for(lock, launch_ended, launch_time_limit(), [] { return false; });
  if (launch_ended.stop_requested()) return;
  replace(Interruption::None, Interruption::Timeout);
  ending.wait(lock, launch_ended, [] { return false; });
  replace(Interruption::Timeout, Interruption::None);
}

}  // namespace

void limit_launch_time(Seconds limit) { time_limit = limit; }

Seconds launch_time_limit() { return time_limit; }

Watchdog::Watchdog() {
  if (launch_time_limit() != Seconds::zero()) timer_ = std::jthread(keep_time);
  ++running_launches;
}

Watchdog::~Watchdog() { --running_launches; }

bool Watchdog::any_launch_runs() { return running_launches != 0; }

}  // namespace ptxemu
