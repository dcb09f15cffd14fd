// Counts the stack that a device's threads would take, from the frames that its machine code declares, and
// stops a kernel where a device would. The frames in which threads really run are apart from this: see Frame.
//
// A device does not check: it faults when a thread touches memory below the stack. A call touches the top of
// its frame at once, to save registers, but may never touch the variables at the bottom. So a frame that
// overflows by its variables alone gets a pattern there, and the call is at fault only if that changes.
#pragma once

#include <cstdint>
#include <vector>

#include "emulator/common/lanes.h"

namespace ptxemu {

class Warp;
struct Frame;
struct Op;

// Of one Frame. It is empty in a kernel's own, until that calls alloca, and if the launch has no limit.
struct DeviceStack {
  using ByLane = std::array<uint32_t, kWarpSize>;
  struct Block {
    uint32_t address = 0;
    ByLane bytes{};
  };

  ByLane used{};              // by lane, beyond the kernel's own frame
  uint32_t most_used = 0;     // no lane has used more
  std::vector<Block> blocks;  // from alloca
  LaneMask overhanging;       // lanes whose variables lie partly below the stack
};

// These return false if they have stopped the kernel.
bool push_frame(Warp& warp, Frame& opened);
bool check_overhang(Warp& warp, const Frame& frame);  // before the active lanes leave it
bool push_block(Warp& warp, const Op* alloca);
void pop_blocks(Warp& warp, const Op* stackrestore);

}  // namespace ptxemu
