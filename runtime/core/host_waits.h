// Tells a kernel that waits for the host from one that waits in vain.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "runtime/core/host_threads.h"

namespace ptxemu::runtime {

// While one lives, this thread is blocked until the device has done something.
class HostWait {
 public:
  HostWait();
  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;
  ~HostWait();
};

// What the rest of the process is doing, as one running kernel sees it.
class HostActivity {
 public:
  HostActivity() { note_change(); }

  static void note_change();  // something else is changing memory

  // For a stalled kernel. False once, for a good while, nothing else has run and all of the program's
  // threads have been waiting for the device or for each other.
  bool may_end_stall();

 private:
  bool all_threads_wait();

  std::vector<HostThread> threads_;  // at the last look
  uint64_t changes_seen_ = 0;
  uint64_t quiet_calls_ = 0;
  std::chrono::steady_clock::time_point quiet_since_;
  bool is_deadlocked_ = false;
};

}  // namespace ptxemu::runtime
