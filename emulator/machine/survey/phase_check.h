// Whether the threads of a CTA keep out of each other's way between two barriers.
//
// Each cell of memory has a stamp for each kind of access. That is slow, but CTAs and the turns of their
// loops mostly repeat one pattern. So a log is first looked up, by its hash, among those that have passed.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "emulator/common/lane_order.h"
#include "emulator/machine/survey/probe.h"
#include "emulator/machine/survey/sparse_table.h"

namespace ptxemu {

struct LogPart {
  const LogEntry* begin;
  const LogEntry* end;
  std::span<const Probe> probes;
};

class PhaseCheck {
 public:
  // Both look only at the objects that are doubted, and return one in which threads meet, or null.
  ObjectUse* check_whole(const LogPart& log);
  ObjectUse* check_part(const LogPart& log);  // against the earlier parts too
  void end_phase();

 private:
  static constexpr unsigned kBlockCells = 64;

  // The accesses of one kind that a later one has to be ordered after.
  struct Stamp {
    static constexpr uint32_t kManyWarps = 32;

    LaneMask lanes;  // none if there are none
    uint32_t warp : 6 = 0;
    uint32_t time : 26 = 0;  // of the latest
  };
  using Block = std::array<std::array<Stamp, kAccessKinds>, kBlockCells>;
  struct WarpOrder {
    LaneOrder synced;
    LaneOrder exchanged;  // which orders only reads before what follows
  };
  class Stamper;

  SparseTable<Block> blocks_;
  std::vector<WarpOrder> warps_;
  uint64_t phase_start_ = 0;
  uint64_t now_ = 0;
};

}  // namespace ptxemu
