// Sees host threads synchronise, through the C library, and ends their epochs (host_epoch.h).
#pragma once

namespace ptxemu::runtime {

// False for a process with OpenMP or TBB, whose threads meet where no hook can see.
bool can_follow_threads();
void install_thread_hooks();

}  // namespace ptxemu::runtime
