// Catches host code that touches pinned, managed or registered bytes which pending work uses.
//
// Work has really run by the time its call returns, so its bytes are known. Their pages are then protected
// until the host waits for it. A fault on those bytes is a finding.
//
// A correct program never touches a page that is all pending. One that has other bytes too, its neighbours,
// needs care: an instruction that faults on them is let through for a single step, and a system call borrows
// its buffers (io_hooks.h). Where that could fail, such pages are left open.
#pragma once

#include <csignal>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "runtime/core/order/touch.h"
#include "runtime/core/reporting/finding_log.h"

namespace ptxemu::runtime {

// A signal handler may do I/O while its thread holds the lock, and must not wait for it then.
class GuardMutex {
 public:
  void lock() {
    is_held() = true;
    mutex_.lock();
  }
  void unlock() {
    mutex_.unlock();
    is_held() = false;
  }
  static bool& is_held();  // by this thread

 private:
  std::mutex mutex_;
};

// Safe from any thread. A process has one at most, which it keeps to its end.
class HostGuard {
 public:
  struct Run {
    uint64_t start = 0;
    uint64_t end = 0;

    bool operator==(const Run&) const = default;
  };

  // Keeps open the buffers of one system call. Its user does not hold the lock.
  class Borrower {
   public:
    Borrower(HostGuard& guard, bool writes) : guard_(guard), writes_(writes) {}
    Borrower(const Borrower&) = delete;
    Borrower& operator=(const Borrower&) = delete;
    ~Borrower() { give_back(0, ""); }  // the thread may be cancelled in the call

    void borrow(uint64_t address, uint64_t bytes);  // in the order in which the call uses them
    void borrow_around(Run bytes);  // the neighbours in each allocation that has some of these
    // It is a finding if the call has used bytes of work that was pending all the while.
    void give_back(uint64_t used_bytes, const char* function);

   private:
    HostGuard& guard_;
    const bool writes_;
    bool has_loans_ = false;
  };

  // `order_mutex` guards every OperationTime. Callers hold it.
  HostGuard(GuardMutex& order_mutex, FindingLog& log);

  // Its callers do not hold the lock.
  void prepare();           // before the first watch
  void spare_neighbours();  // from now on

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
    uint64_t number = 0;
  };
  struct Loan {
    const Borrower* borrower = nullptr;
    Run bytes;
    bool writes = false;
    uint64_t last_watch = 0;  // its number, when the loan began
    bool is_of_neighbours = false;
  };
  struct Conflict {
    TouchRef touch;
    uint64_t address = 0;
  };
  struct Watches {
    uint32_t readers = 0;
    uint32_t writers = 0;

    uint8_t protection() const;
  };
  struct Page {
    Watches of_all;  // of its bytes
    Watches of_some;
    uint16_t steps = 0;
    bool has_a_lock = false;  // whose futex the system may read at any time
    uint8_t protection;
  };
  struct Guarded {
    AllocationRef allocation;
    uint64_t start = 0;  // of its first page
    std::vector<Page> pages;
    std::vector<Watch> watches;
    bool is_open = false;
    size_t ranges = 0;  // of pages that are protected alike
  };

  void count(Guarded& guarded, const Watch& watch, int change);
  void protect(Guarded& guarded);
  void protect_stale();
  bool has_too_many_steps(const Page& page) const;
  Guarded* guarded_at(uint64_t address);
  template <class Visit>
  void for_each_guarded(Run bytes, Visit visit);
  template <class Visit>
  void for_each_watched(Run bytes, Visit visit);  // whose neighbours are
  std::optional<Conflict> take_conflict(Guarded& guarded, Run bytes, bool is_write, uint64_t last_watch);

  static void on_fault(int signal, siginfo_t* info, void* context);
  static void on_step(int signal, siginfo_t* info, void* context);
  bool handle_fault(uint64_t address, ucontext_t& context);

  static const int kForkHandlers;

  GuardMutex& mutex_;
  FindingLog& log_;
  std::map<uint64_t, Guarded> guarded_;  // by the first page's address
  std::set<Guarded*> watched_;           // those with watches
  std::set<Guarded*> stale_;             // whose pages may need another protection
  size_t ranges_ = 0;
  std::once_flag is_prepared_;
  bool watches_neighbours_ = false;
  std::vector<Loan> loans_;
  uint64_t last_watch_ = 0;
  uint64_t steps_ = 0;
  bool has_stopped_ = false;
};

}  // namespace ptxemu::runtime
