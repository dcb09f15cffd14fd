#include "emulator/common/interruption.h"

#include <condition_variable>
#include <mutex>

namespace ptxemu {
namespace {

std::atomic<unsigned> running_launches = 0;

}  // namespace

Watchdog::Watchdog(Seconds timeout) : timeout_(timeout) {
  const auto keep_time = [this](const std::stop_token& launch_ended) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, launch_ended, timeout_, [] { return false; });
    Interruption none = Interruption::None;
    own_.compare_exchange_strong(none, Interruption::Timeout);
  };
  if (timeout != Seconds::zero()) timer_ = std::jthread(keep_time);
  ++running_launches;
}

Watchdog::~Watchdog() { --running_launches; }

bool Watchdog::any_launch_runs() { return running_launches != 0; }

}  // namespace ptxemu
