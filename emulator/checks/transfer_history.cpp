#include "emulator/checks/transfer_history.h"

#include <algorithm>

namespace ptxemu {

uint64_t TransferredBytes::end() const { return offset + span_of(side, extent).value_or(0); }

bool TransferredBytes::covers(uint64_t byte) const {
  if (byte < offset || byte >= end()) return false;
  return extent.rows == 1 || side.row_pitch == 0 || (byte - offset) % side.row_pitch < extent.row_bytes;
}

bool TransferredBytes::row_ends_at(uint64_t byte) const {
  return extent.rows > 1 && byte > offset && covers(byte - 1) && !covers(byte);
}

void TransferHistory::remember(const Allocation& allocation, TransferredBytes write) {
  constexpr size_t kWritesRemembered = 16;
  if (!write.call) return;
  if (write.extent.bytes() == 0) write.extent = {};
  write.offset = write.side.address - raw(allocation.start);
  std::deque<TransferredBytes>& writes = writes_[&allocation];
  if (writes.size() == kWritesRemembered) writes.pop_front();
  writes.push_back(std::move(write));
}

const TransferredBytes* TransferHistory::last_to(const Allocation& allocation, uint64_t offset) {
  const std::deque<TransferredBytes>& writes = writes_to(allocation);
  const auto last = std::find_if(writes.rbegin(), writes.rend(),
                                 [&](const TransferredBytes& it) { return it.covers(offset); });
  return last != writes.rend() ? &*last : nullptr;
}

}  // namespace ptxemu
