#include "runtime/core/host_waits.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ptxemu::runtime {
namespace {

constexpr std::chrono::seconds kQuietTime{2};
constexpr uint64_t kQuietCalls = 64;  // so that the kernel has looked at memory afresh

std::atomic<uint64_t> waiting_threads = 0;
std::atomic<uint64_t> changes = 0;  // counts all that may have changed memory, or be about to

}  // namespace

HostWait::HostWait() {
  ++changes;
  ++waiting_threads;
}

HostWait::~HostWait() {
  --waiting_threads;
  ++changes;
}

void HostActivity::note_change() { ++changes; }

// The count needs only one look, and serves where the system does not show what a thread is blocked in.
bool HostActivity::all_threads_wait() {
  const std::vector<HostThread> earlier = std::exchange(threads_, program_threads());
  if (threads_.empty()) return false;
  const auto is_parked = [](const HostThread& thread) { return thread.parked.has_value(); };
  return threads_.size() == waiting_threads ||
         (threads_ == earlier && std::ranges::all_of(threads_, is_parked));
}

bool HostActivity::may_end_stall() {
  const auto now = std::chrono::steady_clock::now();
  const bool has_changed = ++changes_seen_ != ++changes;
  if (!has_changed && (is_deadlocked_ || ++quiet_calls_ < kQuietCalls || now - quiet_since_ < kQuietTime))
    return !is_deadlocked_;
  is_deadlocked_ = !has_changed && all_threads_wait();
  changes_seen_ = changes;
  quiet_calls_ = 0;
  quiet_since_ = now;
  return !is_deadlocked_;
}

}  // namespace ptxemu::runtime
