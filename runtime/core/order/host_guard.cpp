#include "runtime/core/order/host_guard.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#include "runtime/core/host_call.h"
#include "runtime/core/order/io_hooks.h"
#include "runtime/core/order/signal_hooks.h"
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
// A process can have only so many mappings. These are of one allocation, and of all.
constexpr size_t kMostProtectedRanges = 1024;
constexpr size_t kMostRangesInAll = 16 << 10;
constexpr size_t kRecentWatches = 16;
constexpr size_t kUsualLoans = 256;  // room for them is made early, since a signal handler must not allocate

std::atomic<HostGuard*> the_guard = nullptr;
thread_local bool is_stepping = false;

uint64_t page_below(uint64_t address) { return address - address % kPageBytes; }

// `lock` prefixes an instruction, and `xchg` needs none.
bool is_atomic_instruction(const uint8_t* code) {
  const bool has_prefix = code[0] == 0x66 || (code[0] & 0xf0) == 0x40;
  return code[0] == 0xf0 || code[has_prefix ? 1 : 0] == 0xf0 || code[has_prefix ? 1 : 0] == 0x87;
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

void HostGuard::prepare() {
  std::call_once(is_prepared_, [this] {
    std::vector<Hook> hooks = io_hooks(*this);
    std::ranges::copy(signal_hooks(), std::back_inserter(hooks));
    install_hooks(hooks);
    const bool faults_are_harmless = take_over_signals(on_fault, on_step);
    const std::lock_guard lock(mutex_);
    watches_neighbours_ = faults_are_harmless;
  });
}

void HostGuard::spare_neighbours() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(watches_neighbours_, false)) return;
  for (Guarded* guarded : watched_) protect(*guarded);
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
    watched_.insert(&guarded);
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
      const bool has_all = run.start <= page && run.end >= std::min(page + kPageBytes, allocation_end);
      Watches& watches = has_all ? counts.of_all : counts.of_some;
      (watch.touch->writes() ? watches.writers : watches.readers) += change;
      counts.steps = 0;
    }
  }
  stale_.insert(&guarded);
}

uint8_t HostGuard::Watches::protection() const {
  return writers != 0 ? PROT_NONE : readers != 0 ? PROT_READ : kOpen;
}

bool HostGuard::has_too_many_steps(const Page& page) const {
  return page.steps >= (steps_ < kManySteps ? kStepsPerPage : kStepsPerPageLater);
}

void HostGuard::protect(Guarded& guarded) {
  ranges_ -= std::exchange(guarded.ranges, 0);
  size_t ranges = 0;
  const bool has_neighbours_lent = std::ranges::any_of(loans_, [&](const Loan& loan) {
    return loan.is_of_neighbours && loan.bytes.end > guarded.start &&
           loan.bytes.start < guarded.start + guarded.pages.size() * kPageBytes;
  });
  const auto wanted = [&](size_t index) -> uint8_t {
    const Page& page = guarded.pages[index];
    uint8_t protection = page.of_all.protection();
    if (watches_neighbours_ && !has_neighbours_lent && !page.has_a_lock)
      protection &= page.of_some.protection();
    if (protection == kOpen || guarded.is_open || has_too_many_steps(page) || ranges > kMostProtectedRanges ||
        ranges_ > kMostRangesInAll)
      return kOpen;
    const uint64_t start = guarded.start + index * kPageBytes;
    for (const Loan& loan : loans_) {
      if (!loan.is_of_neighbours && loan.bytes.start < start + kPageBytes && start < loan.bytes.end)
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
    guarded.ranges += protection != kOpen ? 1 : 0;
  }
  ranges_ += guarded.ranges;
}

void HostGuard::drop_finished() {
  std::erase_if(watched_, [&](Guarded* guarded) {
    std::erase_if(guarded->watches, [&](const Watch& watch) {
      // A correct program may touch what was waited for by chance, so that needs faults to be harmless.
      const OperationTime& time = *watch.touch->time;
      if (time.is_pending() &&
          (!time.is_known_to_others() || (watches_neighbours_ && is_ongoing(time.epoch))))
        return false;
      count(*guarded, watch, -1);
      return true;
    });
    return guarded->watches.empty();
  });
  protect_stale();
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

template <class Visit>
void HostGuard::for_each_watched(Run bytes, Visit visit) {
  if (!watches_neighbours_) return;
  if (bytes.start != 0)
    return for_each_guarded(bytes, [&](Guarded& guarded, std::span<Page>) { visit(guarded); });
  for (Guarded* guarded : watched_) visit(*guarded);
}

// The watch ends there, so that a loop over its bytes is reported once.
std::optional<HostGuard::Conflict> HostGuard::take_conflict(Guarded& guarded, Run bytes, bool is_write,
                                                            uint64_t last_watch) {
  for (auto watch = guarded.watches.begin(); watch != guarded.watches.end();) {
    const bool clashes = watch->number <= last_watch && (is_write || watch->touch->writes());
    const std::optional<uint64_t> address = clashes ? first_shared(watch->runs, bytes) : std::nullopt;
    if (!address) {
      ++watch;
      continue;
    }
    Conflict conflict{watch->touch, *address};
    count(guarded, *watch, -1);
    watch = guarded.watches.erase(watch);
    const OperationTime& time = *conflict.touch->time;
    if (!time.is_known_to_others() || is_current(time.epoch)) return conflict;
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

void HostGuard::Borrower::borrow_around(Run bytes) {
  if (bytes.end < kPageBytes) return;
  const std::lock_guard lock(guard_.mutex_);
  guard_.loans_.push_back({this, bytes, true, 0, true});
  has_loans_ = true;
  guard_.for_each_watched(bytes, [&](Guarded& guarded) { guard_.protect(guarded); });
}

void HostGuard::Borrower::give_back(uint64_t used_bytes, const char* function) {
  if (!std::exchange(has_loans_, false)) return;
  std::optional<Conflict> conflict;
  std::unique_lock lock(guard_.mutex_);
  for (const Loan& loan : guard_.loans_) {
    if (loan.borrower != this) continue;
    if (loan.is_of_neighbours) {
      guard_.for_each_watched(loan.bytes, [&](Guarded& guarded) { guard_.stale_.insert(&guarded); });
      continue;
    }
    const uint64_t used = std::min(used_bytes, loan.bytes.end - loan.bytes.start);
    used_bytes -= used;
    guard_.for_each_guarded(loan.bytes, [&](Guarded& guarded, std::span<Page> pages) {
      if (!conflict && used != 0)
        conflict = guard_.take_conflict(guarded, {loan.bytes.start, loan.bytes.start + used}, writes_,
                                        loan.last_watch);
      const auto is_lent = [&](const Page& page) {
        return page.protection != (page.of_all.protection() & page.of_some.protection()) &&
               !guard_.has_too_many_steps(page);
      };
      if (std::ranges::any_of(pages, is_lent)) guard_.stale_.insert(&guarded);
    });
  }
  std::erase_if(guard_.loans_, [&](const Loan& loan) { return loan.borrower == this; });
  guard_.protect_stale();
  lock.unlock();
  if (conflict)
    guard_.log_.record(
        early_host_access_finding(*conflict->touch, conflict->address, writes_, record_host_call(function)));
}

void HostGuard::protect_stale() {
  std::erase_if(stale_, [this](Guarded* guarded) {
    protect(*guarded);
    return !guarded->is_open;
  });
}

void HostGuard::open(const Allocation& allocation) {
  const auto found = guarded_.find(align_up(raw(allocation.start), kPageBytes));
  if (found == guarded_.end() || std::exchange(found->second.is_open, true)) return;
  protect(found->second);
  stale_.insert(&found->second);
}

void HostGuard::close() {
  for (Guarded* guarded : stale_) guarded->is_open = false;
  protect_stale();
}

void HostGuard::forget(const Allocation& allocation) {
  const auto found = guarded_.find(align_up(raw(allocation.start), kPageBytes));
  if (found == guarded_.end() || found->second.allocation.get() != &allocation) return;
  if (allocation.kind == MemoryKind::Registered) open(allocation);  // any other is unmapped by now
  ranges_ -= found->second.ranges;
  watched_.erase(&found->second);
  stale_.erase(&found->second);
  guarded_.erase(found);
}

void HostGuard::stop() {
  has_stopped_ = true;
  for (const auto& [start, guarded] : guarded_) open(*guarded.allocation);
  watched_.clear();
  stale_.clear();
  guarded_.clear();
}

void HostGuard::on_fault(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool is_ours = info->si_code == SEGV_ACCERR &&
                       the_guard.load()->handle_fault(reinterpret_cast<uintptr_t>(info->si_addr),
                                                      *static_cast<ucontext_t*>(context));
  errno = saved_errno;
  if (!is_ours) pass_on_signal(signal, info, context);
}

// Locking and allocating are safe enough here: neither we nor malloc keep anything in guarded pages.
bool HostGuard::handle_fault(uint64_t address, ucontext_t& context) {
  const InsideRuntime inside;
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
    page.has_a_lock |= is_atomic_instruction(reinterpret_cast<const uint8_t*>(registers[REG_RIP]));
    stale_.insert(guarded);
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
  if (!std::exchange(is_stepping, false)) return pass_on_signal(signal, info, context);
  static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL] &= ~kTrapFlag;
  const InsideRuntime inside;
  const std::lock_guard lock(the_guard.load()->mutex_);
  the_guard.load()->protect_stale();
}

}  // namespace ptxemu::runtime
