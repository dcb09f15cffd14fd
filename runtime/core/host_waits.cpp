#include "runtime/core/host_waits.h"

#include <dirent.h>
#include <pthread.h>

#include <atomic>
#include <string>

#include "support/files.h"

namespace ptxemu::runtime {
namespace {

constexpr const char* kDeviceThreadName = "ptxemu-device";
constexpr std::chrono::seconds kQuietTime{2};
constexpr uint64_t kQuietCalls = 64;  // so that the kernel has looked at memory afresh

std::atomic<uint64_t> waiting_threads = 0;
std::atomic<uint64_t> stirs = 0;  // counts all that may have changed memory, or be about to

// The thread of host functions counts as the program's, and never waits.
bool all_threads_wait() {
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == nullptr) return false;
  uint64_t threads = 0;
  while (const dirent* task = readdir(tasks)) {
    if (task->d_name[0] == '.') continue;
    const auto name = read_file(std::string("/proc/self/task/") + task->d_name + "/comm", 64);
    if (!name || !name->starts_with(kDeviceThreadName)) ++threads;
  }
  closedir(tasks);
  return threads == waiting_threads;
}

}  // namespace

HostWait::HostWait() {
  ++stirs;
  ++waiting_threads;
}

HostWait::~HostWait() {
  --waiting_threads;
  ++stirs;
}

void mark_device_thread() { pthread_setname_np(pthread_self(), kDeviceThreadName); }

void Hope::stir() { ++stirs; }

bool Hope::remains() {
  const auto now = std::chrono::steady_clock::now();
  const bool was_stirred = ++stirs_seen_ != ++stirs;
  if (!was_stirred && (is_lost_ || ++quiet_calls_ < kQuietCalls || now - quiet_since_ < kQuietTime))
    return !is_lost_;
  is_lost_ = !was_stirred && all_threads_wait();
  stirs_seen_ = stirs;
  quiet_calls_ = 0;
  quiet_since_ = now;
  return !is_lost_;
}

}  // namespace ptxemu::runtime
