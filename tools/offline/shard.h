// `replay --shard I/N`: one of N shares of a replay, which `ptxemu merge` puts together again.
#pragma once

#include "emulator/capture/replay.h"
#include "tools/offline/chosen_launches.h"

namespace ptxemu {

struct Shard {
  uint64_t index = 0;  // from 0
  uint64_t count = 1;
  bool divides_blocks = false;  // of the only launch
};

Problem parse(const std::string& text, std::optional<Shard>& shard);

// Leaves in `chosen` this shard's launches, which may be none.
Result<void> take_share(Shard& shard, ChosenLaunches& chosen, const RunOptions& options);

// Nothing if none of the launch's blocks falls to this shard.
Result<std::optional<LaunchResult>> run_share_of_blocks(const Shard& shard, capture::Replayer& replayer,
                                                        const capture::CapturedLaunch& launch);

// Says in each JSON report whose it is, and whether it is whole.
Result<void> label_reports(const Shard& shard, bool finished, const ReportOptions& options);

}  // namespace ptxemu
