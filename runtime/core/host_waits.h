// Tells a kernel that waits for the host from one that waits in vain.
#pragma once

#include <chrono>
#include <cstdint>

namespace ptxemu::runtime {

// While one lives, this thread is blocked until the device has done something.
class HostWait {
 public:
  HostWait();
  HostWait(const HostWait&) = delete;
  HostWait& operator=(const HostWait&) = delete;
  ~HostWait();
};

// For the device's threads, and so for those that they start: they are not the program's.
void mark_device_thread();

// One for each kernel, while it runs.
class Hope {
 public:
  Hope() { stir(); }

  static void stir();  // something else is changing memory

  // For one that is stalled. False once, for a good while, nothing else has run and all of the program's
  // threads have been waiting for the device.
  bool remains();

 private:
  uint64_t stirs_seen_ = 0;
  uint64_t quiet_calls_ = 0;
  std::chrono::steady_clock::time_point quiet_since_;
  bool is_lost_ = false;
};

}  // namespace ptxemu::runtime
