// `replay --shard I/N`: one of N shares of a replay, which `ptxemu merge` puts together again.
#pragma once

#include "replay/replay.h"
#include "tools/offline/chosen_launches.h"

namespace ptxemu {

Problem parse(const std::string& text, std::optional<Shard>& shard);

// Leaves in `chosen` this shard's launches, which may be none.
void take_share(Shard& shard, ChosenLaunches& chosen, const RunOptions& options);

// Nothing if none of the launch's blocks falls to this shard.
std::optional<LaunchResult> run_share_of_blocks(const Shard& shard, capture::Replayer& replayer,
                                                const capture::CapturedLaunch& launch);

}  // namespace ptxemu
