#pragma once

#include <cstdint>
#include <memory>

#include "emulator/common/interruption.h"
#include "emulator/common/launch.h"
#include "emulator/ir/program.h"

namespace ptxemu {

struct ChildWork;

struct Launch {
  std::shared_ptr<const Program> program;
  LaunchConfig config;
  unsigned device = 0;            // its ordinal
  ChildWork* children = nullptr;  // while it runs
  Watchdog* watchdog = nullptr;   // likewise, until on_launch_end has returned

  // Ends the host's launch early, children and all, with no incidents. No op is single-stepped after this,
  // but a listener may still hear of what is under way.
  void cancel() const { watchdog->cancel(); }
};

// Where and when a warp did something. It keeps its program alive.
struct Site {
  std::shared_ptr<const Launch> launch;
  const Op* op = nullptr;
  std::vector<const Op*> calls;  // that led here, innermost first
  uint64_t cta = 0;              // counts the grid's CTAs, x fastest
  uint32_t warp = 0;
  uint64_t moment = 0;  // orders the sites of one CTA

  std::vector<const Op*> path() const {  // the calls and then the op, outermost first
    std::vector<const Op*> ops(calls.rbegin(), calls.rend());
    ops.push_back(op);
    return ops;
  }
  Dim3 block() const { return launch->config.grid.at(cta); }
  Dim3 thread(unsigned lane) const { return launch->config.block.at(uint64_t{warp} * kWarpSize + lane); }
};

}  // namespace ptxemu
