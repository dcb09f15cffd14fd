// Plays a library call again, with no library: it has the stored results, and is checked as it was in the
// run.
#pragma once

#include "replay/replay_memory.h"

namespace ptxemu::capture {

// A changed replay cannot make the results again from what it has changed, which `findings` is told.
Result<void> replay_call(const Capture& capture, const CapturedCall& call, Emulator& emulator,
                         ReplayMemory& memory, FindingSink* findings);

}  // namespace ptxemu::capture
