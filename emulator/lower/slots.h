#pragma once

#include <cstdint>
#include <vector>

#include "emulator/lower/draft.h"

namespace ptxemu {

struct SlotAssignment {
  uint32_t cells = 0;
  std::vector<Value> read_before_written;
};

// Gives each register a slot. Registers that are never live together share one, so that a CTA's
// registers stay in the host's cache.
SlotAssignment assign_slots(Draft& draft);

}  // namespace ptxemu
