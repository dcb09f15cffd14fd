// What a step did that its operands do not show. Handlers note it only while the CTA is single-stepped.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emulator/common/lanes.h"

namespace ptxemu {

struct Provenance {
  static constexpr unsigned kMostElements = 8;  // of a vector atomic

  // Memory that an op without `OpInfo::memory` reached, such as texels. A lane's results are computed from
  // all that it read, and what it wrote is computed from its sources.
  struct Touch {
    uint64_t address = 0;  // generic
    uint32_t bytes = 0;
    uint8_t lane = 0;
    bool writes = false;
  };

  // Parameters or results, as a call or a return passes them from frame to frame for each of its lanes.
  struct Passing {
    uint64_t to = 0;  // generic
    uint64_t from = 0;
    uint32_t bytes = 0;
  };

  void note_update(unsigned element, unsigned lane, uint64_t old_bits, uint64_t new_bits) {
    updates[2 * element][lane] = old_bits;
    updates[2 * element + 1][lane] = new_bits;
  }

  std::array<Lanes<uint64_t>, 2 * kMostElements> updates{};  // by an atomic: each element before, and after
  const Lanes<uint32_t>* source_lanes = nullptr;             // by a shuffle
  std::vector<Touch> touches;
  std::vector<Passing> passings;
};

}  // namespace ptxemu
