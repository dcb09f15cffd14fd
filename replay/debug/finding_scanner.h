// The findings of a capture's launches, and the moments at which they happen.
#pragma once

#include <deque>

#include "emulator/checks/finding.h"
#include "replay/debug/inferior.h"

namespace ptxemu::debug {

struct CaughtFinding {
  Finding finding;
  size_t launch = 0;                // that reported it
  std::vector<uint64_t> addresses;  // operands of the accesses that it may be about

  // Whether it is about this launch's code, as opposed to a host call or an earlier launch.
  bool is_in(const LaunchConfig& config) const {
    return finding.thread && finding.location.ptx && finding.thread->launch == config.number;
  }
  bool is_in(const Launch& running, const BlockId& block) const;
  std::optional<unsigned> lane_at(const Moment& moment) const;
};

// Checks report only when a launch has ended, so they run ahead of the inferior, on a replay of their own.
class FindingScanner final : ListensAs<IncidentListener>, FindingSink {
 public:
  FindingScanner(const capture::Capture& capture, const KindSet& kinds);

  const KindSet& kinds() const { return kinds_; }
  std::vector<const CaughtFinding*> of(size_t launch);

 private:
  struct Access {
    uint32_t line;
    uint64_t child;
    Dim3 block;
    Dim3 thread;
    uint64_t address;
  };

  void add(Finding finding) override;
  void on_incidents(std::span<const AnyIncident* const> incidents) override;

  const capture::Capture& capture_;
  const KindSet kinds_;
  capture::Replayer replayer_;
  size_t next_ = 0;
  std::vector<Access> accesses_;  // of the launch that is being checked
  std::deque<CaughtFinding> found_;
};

}  // namespace ptxemu::debug
