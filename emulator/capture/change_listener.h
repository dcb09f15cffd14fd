#pragma once

#include <boost/icl/interval_set.hpp>
#include <mutex>
#include <vector>

#include "emulator/machine/events/listener.h"
#include "emulator/machine/memory/shadow.h"

namespace ptxemu::capture {

// Follows which pages of memory may have changed, so that a launch that writes a little of a large buffer
// costs little to store or to compare. Safe from any thread.
class ChangeListener : public ListensAs<MemoryListener, LaunchListener, WriteListener> {
 public:
  // Runs of the allocation's pages, in order, since they were last forgotten.
  std::vector<Shadow::Run> changes_in(const Allocation& allocation) const;
  // Not while a kernel is running that has reached it.
  void forget_changes_in(const Allocation& allocation);
  void note_change(uint64_t address, uint64_t bytes);

  void on_release(const AllocationRef& allocation) override { forget_changes_in(*allocation); }
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_library_end(const LibraryEvent& event) override;
  void on_kernel_transfer(const KernelTransfer& transfer) override;
  void on_write(uint64_t /*cta*/, uint64_t address, uint64_t bytes) override { note_change(address, bytes); }
  Subscription subscribe(const Launch& /*launch*/) override { return {.changes = true}; }

 private:
  void note_transfer(const Strided& to, const Extent& extent);

  mutable std::mutex changes_mutex_;
  boost::icl::interval_set<uint64_t, std::less, boost::icl::right_open_interval<uint64_t>>
      changed_;  // addresses
};

}  // namespace ptxemu::capture
