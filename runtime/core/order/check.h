// The stream-order check: two operations that touch the same bytes, one writing, with nothing to order them;
// and host code that does not wait for work which uses its memory.
//
// It is a race detector whose threads are whole operations. The scheduler says what each is ordered after,
// and OperationOrder keeps that as vector clocks. While an operation runs, its accesses are gathered into
// Touches, one for each allocation and way of using it, and each leaves a Mark, a set of bytes, on the pages
// that it reaches. When it ends, its marks are compared with the others on those pages, and replace those
// that it is ordered after. Marks on memory that the host can reach then go to the HostGuard, until the host
// has waited.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "emulator/machine/events/listener.h"
#include "runtime/core/operation.h"
#include "runtime/core/order/host_guard.h"
#include "runtime/core/order/marks.h"
#include "runtime/core/reporting/finding_log.h"

namespace ptxemu::runtime {

class StreamOrderCheck final : public ListensAs<MemoryListener, AccessListener, FootprintListener>,
                               public OrderListener {
 public:
  explicit StreamOrderCheck(FindingLog& log);

  void stop_guarding();

  void on_host_call() override;
  void on_start(Operation& operation, uint64_t oldest_pending, uint64_t next_submission) override;
  void on_end(Operation& operation) override;
  void on_host_wait(const Operations& operations, Progress progress, uint64_t next_submission) override;
  void on_chance_wait(const Operations& operations, uint64_t next_submission) override;

  // Memory that comes or goes while an operation runs is ordered like any other use of it.
  void on_allocate(const AllocationRef& allocation) override;
  void on_release(const AllocationRef& allocation) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_library_end(const LibraryEvent& event) override;
  void on_reach(const AllocationRef& allocation, const Storage& storage) override;

  Subscription subscribe(const Launch& /*launch*/) override { return {.footprints = true}; }
  void on_footprints(std::span<const Footprint> footprints) override;
  void on_access(const AccessEvent& event) override;
  void on_sync(const SyncEvent& event) override;
  void on_reuse(const Region& region, uint64_t storage_offset, uint64_t bytes) override;

 private:
  struct MarkCursor;
  struct RunningOperation;

  static RunningOperation*& running_here();

  MarkCursor& cursor_of(RunningOperation& running, const AccessEvent& event);
  TouchRef new_touch(RunningOperation& running, const AccessEvent& event);
  void mark(RunningOperation& running, MarkCursor& cursor, uint64_t address, uint64_t bytes);
  ByteSet& mark_on(RunningOperation& running, MarkCursor& cursor, uint64_t page_address);
  void go_dense_if_worthwhile(RunningOperation& running, MarkCursor& cursor);
  void flush_dense();
  void mark_side(const Strided& place, const Extent& extent, const TransferSide& side, Use use);
  void follow_flags(RunningOperation& running);
  void compare_early_accesses(RunningOperation& running);
  void compare(RunningOperation& running, uint64_t address, MarkedPage& page);
  void guard(const RunningOperation& running);

  FindingLog& log_;

  // These belong to whichever operation has the device.
  Marks marks_;
  size_t running_count_ = 0;      // that have started and not ended
  bool has_interleaved_ = false;  // some of those
  uint64_t edits_ = 0;            // counts the changes that may move marks
  std::vector<std::pair<RunningOperation*, MarkCursor*>> dense_cursors_;
  std::unordered_map<const Allocation*, TouchRef> allocations_;

  GuardMutex mutex_;  // for the rest, and every OperationTime
  OperationOrder order_;
  HostGuard guard_;
  std::vector<AllocationRef> released_;  // whose marks have yet to go
};

}  // namespace ptxemu::runtime
