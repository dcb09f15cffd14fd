#pragma once

#include <cstdint>
#include <deque>

#include "emulator/machine/async/async_copy.h"

namespace ptxemu {

// One warp's copies of one kind, bulk or not, in the groups that each of its threads has made of them.
// PTX ISA, "Async-group mechanism".
class CopyGroups {
 public:
  void add(AsyncCopy copy);
  void commit(LaneMask lanes);
  // Lands all but the newest `pending` groups of each lane.
  void await(LaneMask lanes, uint32_t pending);
  // Lands what the lanes issued before the copy of that number, committed or not.
  void land_before(LaneMask lanes, uint64_t id);
  void clear();

  const AsyncCopy* writer_of(uint64_t address) const;

 private:
  struct Entry {
    AsyncCopy copy;
    LaneMask lanes;  // that have not landed
    std::array<uint32_t, kWarpSize> groups;
  };

  static void land(Entry& entry, LaneMask due);
  void drop_landed();

  std::deque<Entry> entries_;
  std::array<uint32_t, kWarpSize> commits_{};
};

}  // namespace ptxemu
