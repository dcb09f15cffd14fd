#include "runtime/core/host_threads.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace ptxemu::runtime {
namespace {

constexpr const char* kDeviceThreadName = "ptxemu-device";

bool is_device_thread(const std::filesystem::path& task) {
  std::string name;
  return std::getline(std::ifstream(task / "comm"), name) && name == kDeviceThreadName;
}

// Locks, condition variables and joins all come down to futex(2).
bool is_parked(const std::filesystem::path& task) {
  uint64_t call = 0, address = 0, operation = 0, value = 0, timeout = 0;
  if (!(std::ifstream(task / "syscall") >> call >> std::hex >> address >> operation >> value >> timeout))
    return false;
  const uint32_t command = operation & FUTEX_CMD_MASK;
  if (call != SYS_futex || (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET) || timeout != 0)
    return false;
  // Another process could wake one that is not private, unless it is a join: that waits on a thread's id.
  std::error_code ignored;
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || exists(task.parent_path() / std::to_string(value), ignored);
}

std::optional<uint64_t> sleeps_of(const std::filesystem::path& task) {
  std::ifstream status(task / "status");
  uint64_t count = 0;
  for (std::string word; status >> word;) {
    if (word == "voluntary_ctxt_switches:" && status >> count) return count;
  }
  return std::nullopt;
}

}  // namespace

void mark_device_thread() { pthread_setname_np(pthread_self(), kDeviceThreadName); }

std::vector<HostThread> program_threads() try {
  std::vector<HostThread> threads;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator("/proc/self/task")) {
    const std::filesystem::path& task = entry.path();
    if (!is_device_thread(task))
      threads.push_back({std::stoull(task.filename()), is_parked(task) ? sleeps_of(task) : std::nullopt});
  }
  return threads;
} catch (const std::filesystem::filesystem_error&) {
  return {};
}

}  // namespace ptxemu::runtime
