// Waits that can never end.
#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "emulator/machine/hangs/loop_state.h"
#include "emulator/machine/hangs/retry_watch.h"

namespace ptxemu {

// Stops the kernel, and says who waits for what.
void report_deadlock(std::span<Cluster* const> clusters);
// Whether there is an Interruption, and all their lanes have come to rest. Then the next may say where.
bool heed_interruption(std::span<Cluster* const> clusters);
void report_interruption(std::span<Cluster* const> clusters);

// Tells loops that only wait from loops that work. Now and then it takes a digest of one pass over the
// clusters: of the memory that they touch, and of the registers that matter afterwards. If several in a row
// are the same, the clusters are going round in circles.
class SpinWatch {
 public:
  enum class Verdict : uint8_t {
    Moving,
    Stuck,
    StuckUnlessHelped,  // they read global memory, which the host or another stream may change
  };

  // Call it between passes, with all that are resident.
  Verdict look(std::span<Cluster* const> clusters);

 private:
  void add_registers(const Warp& warp, Digest& digest);

  std::map<const Op*, LoopState> loops_;
  RetryWatch retries_;
  uint64_t passes_ = 0;
  uint64_t last_memory_ = 0;
  uint64_t last_registers_ = 0;
  uint32_t repeats_ = 0;
};

}  // namespace ptxemu
