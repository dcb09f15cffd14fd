// The stream-order check: two operations that touch the same bytes, one writing, with nothing to order them;
// and host code that does not wait for work which uses its memory.
//
// An operation marks the bytes that it touches. When it ends, its marks are compared with the others on the
// same pages, and take the place of those that they follow.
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

class StreamOrderCheck final : public ListensAs<MemoryListener, AccessListener>, public OrderListener {
 public:
  explicit StreamOrderCheck(FindingLog& log);

  void stop_guarding();

  void on_start(Operation& operation, uint64_t oldest_pending, uint64_t next_submission) override;
  void on_end(Operation& operation) override;
  void on_host_wait(const Operations& operations, uint64_t next_submission) override;

  // Memory that comes or goes in an operation's turn is ordered like any other use of it.
  void on_allocate(const AllocationRef& allocation) override;
  void on_release(const AllocationRef& allocation) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_reach(const AllocationRef& allocation, const Storage& storage) override;

  void on_access(const AccessEvent& event) override;
  void on_sync(const SyncEvent& event) override;
  void on_reuse(const Region& region, uint64_t storage_offset, uint64_t bytes) override;

 private:
  struct Trail;
  struct Turn;

  static Turn*& current_turn();

  Trail& trail_of(Turn& turn, const AccessEvent& event);
  TouchRef new_touch(Turn& turn, const AccessEvent& event);
  void mark(Turn& turn, Trail& trail, uint64_t address, uint64_t bytes);
  ByteSet& mark_on(Turn& turn, Trail& trail, uint64_t page_address);
  void draft_if_worthwhile(Turn& turn, Trail& trail);
  void enter_drafts();
  void mark_side(const Strided& place, const Extent& extent, const TransferSide& side, Use use);
  void follow_flags(Turn& turn);
  void compare(Turn& turn, uint64_t address, MarkedPage& page);
  void guard(const Turn& turn);

  FindingLog& log_;

  // These belong to whichever operation has the device.
  Marks marks_;
  size_t turns_ = 0;    // that have started and not ended
  uint64_t edits_ = 0;  // counts the changes that may move marks
  std::vector<std::pair<Turn*, Trail*>> drafts_;
  std::unordered_map<const Allocation*, TouchRef> births_;

  GuardMutex mutex_;  // for the rest, and the moments
  History history_;
  HostGuard guard_;
  std::vector<AllocationRef> released_;  // whose marks have yet to go
};

}  // namespace ptxemu::runtime
