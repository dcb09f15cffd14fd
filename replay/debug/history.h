// What one block has done so far. The machine reuses a dead register's storage, so the debugger reads
// registers from here, and no variable is ever optimised out.
#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "emulator/machine/exec/warp.h"

namespace ptxemu::debug {

class BlockHistory {
 public:
  using Calls = std::vector<const Op*>;  // outermost first

  // A warp came to an op. One that has to wait comes again, with the waiting lanes left out of `lanes`.
  struct Step {
    const Op* op = nullptr;
    const Calls* calls = nullptr;
    LaneMask lanes;
    uint32_t warp = 0;
  };

  // What an op last gave or stored, in one warp and at one depth of calls.
  struct Record {
    const Op* op = nullptr;
    uint32_t depth = 0;
    std::span<const Value> values;
    std::vector<Lanes<uint64_t>> bits;  // for each of those
    Lanes<uint32_t> executed{};  // how many ops the block had then executed; 0 in a lane that never ran it
  };

  void arrive(const Warp& warp, const Op& op);
  void execute(const InstructionEvent& event);
  void count_landing() { ++executed_; }  // which is a step in a trace

  const std::vector<Step>& steps() const { return steps_; }
  uint64_t executed() const { return executed_; }
  // The lane's last step before `step` that was an instruction of the program's own, or null.
  const Step* previous(size_t step, unsigned lane) const;
  const Step* latest(uint32_t warp) const;
  std::vector<const Record*> records(uint32_t warp) const;

 private:
  struct WarpState {
    LaneMask waiting;
    std::vector<uint32_t> steps;
    std::vector<std::unordered_map<const Op*, Record>> records;  // by depth
  };

  std::vector<Step> steps_;
  std::set<Calls> calls_{Calls()};
  std::array<WarpState, kWarpSize> warps_;
  uint32_t executed_ = 0;
};

}  // namespace ptxemu::debug
