// An epoch is a stretch of one host thread's life in which it has not synchronised with any other. So it
// cannot know what they have waited for, nor they what it has queued. order/thread_hooks.h sees where one
// ends.
#pragma once

#include <cstdint>

namespace ptxemu::runtime {

enum class HostEpoch : uint64_t { None };

void start_epochs();  // until then, there are none

HostEpoch current_epoch();  // of this thread; it begins one if need be
bool is_current(HostEpoch epoch);
bool is_ongoing(HostEpoch epoch);  // in any thread
// This thread's. Safe inside malloc and in a signal handler.
void end_epoch();

// While one lives, the locks that this thread takes are ours, and end no epoch.
class InsideRuntime {
 public:
  InsideRuntime();
  InsideRuntime(const InsideRuntime&) = delete;
  InsideRuntime& operator=(const InsideRuntime&) = delete;
  ~InsideRuntime();
};
void end_epoch_unless_inside();

}  // namespace ptxemu::runtime
