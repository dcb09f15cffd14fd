// Catches host code that touches pinned, managed or registered bytes which pending work uses.
//
// Work has really run by the time its call returns, so its bytes are known. Their pages are then protected
// until the host waits for it. A fault on those bytes is a finding. An instruction that faults on a page's
// other bytes is let through for a single step.
#pragma once

#include <csignal>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/core/finding_log.h"
#include "runtime/core/order/touch.h"

namespace ptxemu::runtime {

// Safe from any thread. A process has one at most.
class HostGuard {
 public:
  struct Run {
    uint64_t start = 0;
    uint64_t end = 0;

    bool operator==(const Run&) const = default;
  };

  // `history_mutex` guards the moments. Callers hold it.
  HostGuard(std::mutex& history_mutex, FindingLog& log) : mutex_(history_mutex), log_(log) {}

  void watch(TouchRef touch, std::vector<Run> runs);  // in rising order
  void drop_finished();
  void forget(const Allocation& allocation);
  void stop();

  // The device needs an allocation, until the next close().
  void open(const Allocation& allocation);
  void close();

  // Faults on a thread that has set this are the emulator's own.
  static bool& thread_is_device();

 private:
  struct Watch {
    TouchRef touch;
    std::vector<Run> runs;
  };
  struct Page {
    uint32_t readers = 0;
    uint32_t writers = 0;
    uint16_t steps = 0;
    uint8_t protection;
  };
  struct Guarded {
    AllocationRef allocation;
    uint64_t start = 0;  // of its first page
    std::vector<Page> pages;
    std::vector<Watch> watches;
    bool is_open = false;
    bool is_stale = false;
  };

  static void count(Guarded& guarded, const Watch& watch, int change);
  void protect(Guarded& guarded) const;
  bool is_worn_out(const Page& page) const;
  Guarded* guarded_at(uint64_t address);

  void install_handlers();
  static void on_fault(int signal, siginfo_t* info, void* context);
  static void on_step(int signal, siginfo_t* info, void* context);
  bool handle_fault(uint64_t address, ucontext_t& context);

  std::mutex& mutex_;
  FindingLog& log_;
  std::map<uint64_t, Guarded> guarded_;  // by the first page's address
  uint64_t steps_ = 0;
  bool has_stopped_ = false;
};

}  // namespace ptxemu::runtime
