// Each allocation's last few copies and memsets.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/common/allocation.h"
#include "emulator/common/transfer.h"

namespace ptxemu {

struct TransferredBytes {
  HostCallRef call;
  Strided side;
  Extent extent;
  bool is_memset = false;
  std::vector<Related> source;  // why the bytes that it copied were unwritten, if some were
  uint64_t offset = 0;          // in the allocation

  uint64_t end() const;
  bool covers(uint64_t byte) const;
  bool row_ends_at(uint64_t byte) const;
};

class TransferHistory {
 public:
  void remember(const Allocation& allocation, TransferredBytes write);
  void forget(const Allocation& allocation) { writes_.erase(&allocation); }

  const std::deque<TransferredBytes>& writes_to(const Allocation& allocation) {
    return writes_[&allocation];
  }  // oldest first
  const TransferredBytes* last_to(const Allocation& allocation, uint64_t offset);

 private:
  std::unordered_map<const Allocation*, std::deque<TransferredBytes>> writes_;
};

}  // namespace ptxemu
