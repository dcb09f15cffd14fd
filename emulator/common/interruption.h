// Stops kernels that may never end.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace ptxemu {

enum class Interruption : uint8_t { None, Timeout, Cancelled, Signal, Exit };

inline std::atomic<Interruption> process_interruption = Interruption::None;

// Stops every launch of every device, now and from now on. Safe in a signal handler.
inline void interrupt_process(Interruption why) { process_interruption = why; }
inline bool process_is_interrupted() { return process_interruption != Interruption::None; }

using Seconds = std::chrono::duration<double>;

// One lives as long as each launch of the host's, and says when it must stop.
class Watchdog {
 public:
  explicit Watchdog(Seconds timeout);  // zero for none
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  // A warp looks each time that it picks a path, so this has to be cheap.
  Interruption interruption() const {
    const Interruption of_process = process_interruption.load(std::memory_order_relaxed);
    return of_process != Interruption::None ? of_process : own_.load(std::memory_order_relaxed);
  }
  bool interrupted() const { return interruption() != Interruption::None; }
  bool cancelled() const { return own_.load(std::memory_order_relaxed) == Interruption::Cancelled; }
  void cancel() { own_ = Interruption::Cancelled; }
  Seconds timeout() const { return timeout_; }

  static bool any_launch_runs();  // safe in a signal handler

 private:
  const Seconds timeout_;
  std::atomic<Interruption> own_ = Interruption::None;
  std::jthread timer_;
};

}  // namespace ptxemu
