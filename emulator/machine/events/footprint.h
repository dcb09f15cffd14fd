// What a launch did to global memory, in bulk. A Survey gives these in place of the accesses themselves.
#pragma once

#include <span>
#include <vector>

#include "emulator/common/allocation.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/events/site.h"
#include "emulator/machine/memory/byte_map.h"

namespace ptxemu {

// Of one op to one object, in the order of the CTAs.
struct FirstAccess {
  static FirstAccess of(const Warp& warp, const Op& op, unsigned lane, uint64_t address);

  Site site;
  unsigned lane = 0;
  uint64_t address = 0;
  bool is_early = false;  // no thread of its cluster had come to griddepcontrol.wait
};

struct Footprint {
  AllocationRef allocation;
  AccessKind kind;
  // Plain writes are all here. Reads and atomics are if the host can reach the object, or if the launch
  // `may_overlap` other work; or else only their first accesses are known.
  const ByteMap& bytes;
  std::vector<const FirstAccess*> first_accesses;
};

}  // namespace ptxemu
