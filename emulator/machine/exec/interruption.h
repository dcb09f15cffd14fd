// Stops kernels that may never end: after a time limit, or when the process is told to end. Both belong to
// the process, and so does the state here.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace ptxemu {

enum class Interruption : uint8_t { None, Timeout, Signal, Exit };

inline std::atomic<Interruption> pending_interruption = Interruption::None;

// A warp looks each time that it picks a path, so this has to be cheap.
inline Interruption interruption() { return pending_interruption.load(std::memory_order_relaxed); }
inline bool interrupted() { return interruption() != Interruption::None; }

// Stops every launch, now and from now on. Safe in a signal handler.
inline void interrupt(Interruption why) { pending_interruption = why; }

using Seconds = std::chrono::duration<double>;

void limit_launch_time(Seconds limit);  // zero for none
Seconds launch_time_limit();

// One lives as long as each launch, and interrupts it at the limit.
class Watchdog {
 public:
  Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  static bool any_launch_runs();  // safe in a signal handler

 private:
  std::jthread timer_;
};

}  // namespace ptxemu
