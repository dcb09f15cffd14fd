#include "runtime/core/order/host_guard.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#include "runtime/core/host_call.h"
#include "runtime/core/order/wording.h"
#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint8_t kOpen = PROT_READ | PROT_WRITE;
constexpr greg_t kTrapFlag = 0x100;
constexpr greg_t kWriteFault = 2;

// A long run of bytes may be half of a buffer whose other half the host is busy with. So the pages at its
// ends are not protected, unless it fills them.
constexpr uint64_t kLongRunBytes = 64 << 10;
// A step takes microseconds, so a page that needs many goes unwatched; and sooner once a run has taken many.
constexpr uint16_t kStepsPerPage = 1100;
constexpr uint16_t kStepsPerPageLater = 4;
constexpr uint64_t kManySteps = 100'000;
constexpr size_t kMostProtectedRanges = 1024;  // of an allocation: a process can have only so many mappings
constexpr size_t kRecentWatches = 16;
constexpr size_t kUsualLoans = 256;  // room for them is made early, since a signal handler must not allocate

std::atomic<HostGuard*> the_guard = nullptr;
struct sigaction earlier_on_fault {};
struct sigaction earlier_on_trap {};
thread_local bool is_stepping = false;

uint64_t page_below(uint64_t address) { return address - address % kPageBytes; }

void pass_on(const struct sigaction& earlier, int signal, siginfo_t* info, void* context) {
  if (earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN) {
    sigaction(signal, &earlier, nullptr);
    raise(signal);
  } else if ((earlier.sa_flags & SA_SIGINFO) != 0) {
    earlier.sa_sigaction(signal, info, context);
  } else {
    earlier.sa_handler(signal);
  }
}

// The program may have put its own handler in our place since last time.
void install(int signal, void (*handler)(int, siginfo_t*, void*), struct sigaction& earlier) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  struct sigaction found {};
  sigaction(signal, &action, &found);
  if (found.sa_sigaction != handler) earlier = found;
}

std::optional<uint64_t> first_shared(const std::vector<HostGuard::Run>& runs, HostGuard::Run bytes) {
  const auto run = std::ranges::upper_bound(runs, bytes.start, {}, &HostGuard::Run::end);
  if (run == runs.end() || run->start >= bytes.end) return std::nullopt;
  return std::max(run->start, bytes.start);
}

}  // namespace

bool& GuardMutex::is_held() {
  thread_local bool held = false;
  return held;
}

HostGuard::HostGuard(GuardMutex& order_mutex, FindingLog& log) : mutex_(order_mutex), log_(log) {
  loans_.reserve(kUsualLoans);
  the_guard = this;
}

// A thread may do I/O, and so need our lock, while it holds any other. `fork` must therefore take ours last,
// which it does if these handlers are the first to be registered.
const int HostGuard::kForkHandlers = pthread_atfork(
    [] {
      if (HostGuard* guard = the_guard) guard->mutex_.lock();
    },
    [] {
      if (GuardMutex::is_held()) the_guard.load()->mutex_.unlock();
    },
    [] {
      if (!GuardMutex::is_held()) return;
      the_guard.load()->stop();  // a child has no device to wait for
      the_guard.load()->mutex_.unlock();
    });

bool& HostGuard::thread_is_device() {
  thread_local bool is_device = false;
  return is_device;
}

void HostGuard::watch(TouchRef touch, std::vector<Run> runs) {
  const Allocation& allocation = *touch->allocation;
  if (has_stopped_ || allocation.released) return;
  // Registered memory shares its first and last pages with whatever else the program has there.
  const bool is_shared = allocation.kind == MemoryKind::Registered;
  const uint64_t end = raw(allocation.start) + allocation.bytes;
  const uint64_t first_page = align_up(raw(allocation.start), kPageBytes);
  const uint64_t end_page = is_shared ? page_below(end) : align_up(end, kPageBytes);
  if (first_page >= end_page) return;

  Guarded& guarded = guarded_[first_page];
  if (!guarded.allocation) {
    guarded = {touch->allocation, first_page,
               std::vector((end_page - first_page) / kPageBytes, Page{.protection = kOpen})};
  }
  // A loop of launches would otherwise pile up watches that say the same.
  std::vector<Watch>& watches = guarded.watches;
  const auto recent = watches.end() - static_cast<ptrdiff_t>(std::min(watches.size(), kRecentWatches));
  const auto same = std::find_if(recent, watches.end(), [&](const Watch& old) {
    return old.touch->writes() == touch->writes() && old.touch->time->precedes(*touch->time) &&
           old.runs == runs;
  });
  if (same != watches.end()) {
    same->touch = std::move(touch);
    same->number = ++last_watch_;
  } else {
    count(guarded, watches.emplace_back(std::move(touch), std::move(runs), ++last_watch_), 1);
  }
}

void HostGuard::count(Guarded& guarded, const Watch& watch, int change) {
  const uint64_t allocation_end = raw(guarded.allocation->start) + guarded.allocation->bytes;
  uint64_t page = guarded.start;
  for (const Run& run : watch.runs) {
    const bool is_long = run.end - run.start >= kLongRunBytes;
    const uint64_t end = std::min(is_long && run.end != allocation_end ? page_below(run.end) : run.end,
                                  guarded.start + guarded.pages.size() * kPageBytes);
    page = std::max(page, is_long ? align_up(run.start, kPageBytes) : page_below(run.start));
    for (; page < end; page += kPageBytes) {
      Page& counts = guarded.pages[(page - guarded.start) / kPageBytes];
      (watch.touch->writes() ? counts.writers : counts.readers) += change;
      counts.steps = 0;
    }
  }
  guarded.is_stale = true;
}

bool HostGuard::has_too_many_steps(const Page& page) const {
  return page.steps >= (steps_ < kManySteps ? kStepsPerPage : kStepsPerPageLater);
}

void HostGuard::protect(Guarded& guarded) const {
  size_t ranges = 0;
  const auto wanted = [&](size_t index) -> uint8_t {
    const Page& page = guarded.pages[index];
    const bool is_watched = page.writers != 0 || page.readers != 0;
    if (!is_watched || guarded.is_open || has_too_many_steps(page) || ranges > kMostProtectedRanges)
      return kOpen;
    uint8_t protection = page.writers != 0 ? PROT_NONE : PROT_READ;
    const uint64_t start = guarded.start + index * kPageBytes;
    for (const Loan& loan : loans_) {
      if (loan.bytes.start < start + kPageBytes && start < loan.bytes.end)
        protection |= loan.writes ? kOpen : PROT_READ;
    }
    return protection;
  };
  for (size_t first = 0, end = 0; first < guarded.pages.size(); first = end, ++ranges) {
    const uint8_t protection = wanted(first);
    bool differs = false;
    for (; end < guarded.pages.size() && wanted(end) == protection; ++end)
      differs |= std::exchange(guarded.pages[end].protection, protection) != protection;
    if (differs)
      mprotect(reinterpret_cast<void*>(guarded.start + first * kPageBytes), (end - first) * kPageBytes,
               protection);
  }
  guarded.is_stale = false;
}

void HostGuard::drop_finished() {
  for (auto& entry : guarded_) {
    Guarded& guarded = entry.second;
    std::erase_if(guarded.watches, [&](const Watch& watch) {
      if (watch.touch->time->is_pending()) return false;
      count(guarded, watch, -1);
      return true;
    });
    if (guarded.is_stale) protect(guarded);
  }
}

HostGuard::Guarded* HostGuard::guarded_at(uint64_t address) {
  const auto above = guarded_.upper_bound(address);
  if (above == guarded_.begin()) return nullptr;
  Guarded& guarded = std::prev(above)->second;
  return address - guarded.start < guarded.pages.size() * kPageBytes ? &guarded : nullptr;
}

// Visits each allocation that has some of the bytes, with its pages that do.
template <class Visit>
void HostGuard::for_each_guarded(Run bytes, Visit visit) {
  if (bytes.start >= bytes.end) return;
  auto entry = guarded_.upper_bound(bytes.start);
  if (entry != guarded_.begin()) --entry;
  for (; entry != guarded_.end() && entry->first < bytes.end; ++entry) {
    Guarded& guarded = entry->second;
    const uint64_t first = (std::max(bytes.start, guarded.start) - guarded.start) / kPageBytes;
    const uint64_t end = std::min((bytes.end - 1 - guarded.start) / kPageBytes + 1, guarded.pages.size());
    if (first < end) visit(guarded, std::span(guarded.pages).subspan(first, end - first));
  }
}

// The watch ends there, so that a loop over its bytes is reported once.
std::optional<HostGuard::Conflict> HostGuard::take_conflict(Guarded& guarded, Run bytes, bool is_write,
                                                            uint64_t last_watch) {
  for (auto watch = guarded.watches.begin(); watch != guarded.watches.end(); ++watch) {
    if (watch->number > last_watch || !(is_write || watch->touch->writes())) continue;
    const std::optional<uint64_t> address = first_shared(watch->runs, bytes);
    if (!address) continue;
    Conflict conflict{watch->touch, *address};
    count(guarded, *watch, -1);
    guarded.watches.erase(watch);
    return conflict;
  }
  return std::nullopt;
}

// A buffer that nothing guards is noted too, since work may come to use its pages while the call blocks.
void HostGuard::Borrower::borrow(uint64_t address, uint64_t bytes) {
  if (bytes == 0) return;
  const Run run{address, address + std::min(bytes, UINT64_MAX - address)};
  const std::lock_guard lock(guard_.mutex_);
  guard_.loans_.push_back({this, run, writes_, guard_.last_watch_});
  has_loans_ = true;
  guard_.for_each_guarded(run, [&](Guarded& guarded, std::span<Page> pages) {
    const auto is_shut = [&](const Page& page) {
      return (page.protection & (writes_ ? PROT_WRITE : PROT_READ)) == 0;
    };
    if (std::ranges::none_of(pages, is_shut)) return;
    ++guard_.steps_;
    for (Page& page : pages) page.steps += is_shut(page) ? 1 : 0;
    guard_.protect(guarded);
  });
}

void HostGuard::Borrower::give_back(uint64_t used_bytes, const char* function) {
  if (!std::exchange(has_loans_, false)) return;
  std::optional<Conflict> conflict;
  bool is_stale = false;
  std::unique_lock lock(guard_.mutex_);
  for (const Loan& loan : guard_.loans_) {
    if (loan.borrower != this) continue;
    const uint64_t used = std::min(used_bytes, loan.bytes.end - loan.bytes.start);
    used_bytes -= used;
    guard_.for_each_guarded(loan.bytes, [&](Guarded& guarded, std::span<Page> pages) {
      if (!conflict && used != 0)
        conflict =
            take_conflict(guarded, {loan.bytes.start, loan.bytes.start + used}, writes_, loan.last_watch);
      guarded.is_stale |= std::ranges::any_of(pages, [&](const Page& page) {
        return (page.writers != 0 || (writes_ && page.readers != 0)) && !guard_.has_too_many_steps(page);
      });
      is_stale |= guarded.is_stale;
    });
  }
  std::erase_if(guard_.loans_, [&](const Loan& loan) { return loan.borrower == this; });
  if (is_stale) guard_.protect_stale();
  lock.unlock();
  if (conflict)
    guard_.log_.record(
        early_host_access_finding(*conflict->touch, conflict->address, writes_, record_host_call(function)));
}

void HostGuard::protect_stale() {
  for (auto& [start, guarded] : guarded_) {
    if (guarded.is_stale) protect(guarded);
  }
}

void HostGuard::open(const Allocation& allocation) {
  const auto found = guarded_.find(align_up(raw(allocation.start), kPageBytes));
  if (found != guarded_.end() && !std::exchange(found->second.is_open, true)) protect(found->second);
}

void HostGuard::close() {
  for (auto& [start, guarded] : guarded_) {
    if (!std::exchange(guarded.is_open, false) && !guarded.is_stale) continue;
    install_handlers();
    protect(guarded);
  }
}

void HostGuard::forget(const Allocation& allocation) {
  const auto found = guarded_.find(align_up(raw(allocation.start), kPageBytes));
  if (found == guarded_.end() || found->second.allocation.get() != &allocation) return;
  if (allocation.kind == MemoryKind::Registered) open(allocation);  // any other is unmapped by now
  guarded_.erase(found);
}

void HostGuard::stop() {
  has_stopped_ = true;
  for (const auto& [start, guarded] : guarded_) open(*guarded.allocation);
  guarded_.clear();
}

void HostGuard::install_handlers() {
  install(SIGSEGV, on_fault, earlier_on_fault);
  install(SIGTRAP, on_step, earlier_on_trap);
}

void HostGuard::on_fault(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool is_ours = info->si_code == SEGV_ACCERR &&
                       the_guard.load()->handle_fault(reinterpret_cast<uintptr_t>(info->si_addr),
                                                      *static_cast<ucontext_t*>(context));
  errno = saved_errno;
  if (!is_ours) pass_on(earlier_on_fault, signal, info, context);
}

// Locking and allocating are safe enough here: neither we nor malloc keep anything in guarded pages.
bool HostGuard::handle_fault(uint64_t address, ucontext_t& context) {
  greg_t* registers = context.uc_mcontext.gregs;
  std::unique_lock lock(mutex_);
  Guarded* guarded = guarded_at(address);
  if (guarded == nullptr || address == static_cast<uint64_t>(registers[REG_RIP])) return false;
  Page& page = guarded->pages[(address - guarded->start) / kPageBytes];
  const bool is_write = (registers[REG_ERR] & kWriteFault) != 0;
  void* const page_start = reinterpret_cast<void*>(page_below(address));
  // Another thread has been quicker, unless the program itself has protected the page.
  if (page.protection == kOpen) return mprotect(page_start, kPageBytes, kOpen) == 0;
  if (thread_is_device()) {
    open(*guarded->allocation);
    return true;
  }

  const std::optional<Conflict> conflict =
      take_conflict(*guarded, {address, address + 1}, is_write, last_watch_);
  if (!conflict) {
    ++steps_;
    ++page.steps;
    page.protection = kOpen;
    guarded->is_stale = true;
    registers[REG_EFL] |= kTrapFlag;
    is_stepping = true;
    return mprotect(page_start, kPageBytes, kOpen) == 0;
  }

  protect(*guarded);
  lock.unlock();
  log_.record(
      early_host_access_finding(*conflict->touch, address, is_write, record_host_fault(registers[REG_RIP])));
  return true;
}

void HostGuard::on_step(int signal, siginfo_t* info, void* context) {
  if (!std::exchange(is_stepping, false)) return pass_on(earlier_on_trap, signal, info, context);
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  const std::lock_guard lock(the_guard.load()->mutex_);
  the_guard.load()->protect_stale();
}

}  // namespace ptxemu::runtime
