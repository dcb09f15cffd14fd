#pragma once

#include "emulator/checks/finding.h"
#include "emulator/machine/events/events.h"

namespace ptxemu {

// Nothing if it is harmless.
std::optional<Finding> explain(const BadMeeting& meeting);

// barrier: threads that meet at different __syncthreads(), and *_sync masks that are not true to who calls.
// Deadlocks stop the kernel, and are StopCheck's.
class BarrierCheck final : public Observer {
 public:
  explicit BarrierCheck(FindingSink& sink) : sink_(sink) {}

  // Races and unwritten data follow from a bad meeting, often before it shows. So it comes first, unless
  // a bad access came before it.
  void on_incidents(std::span<const AnyIncident* const> incidents) override;
  void on_bad_meeting(const BadMeeting& meeting) override;

 private:
  void report(const BadMeeting& meeting);

  FindingSink& sink_;
  size_t reported_early_ = 0;
};

}  // namespace ptxemu
