// What surely happens before what, among operations and the host's waits. Only edges count, never the order
// in which things happened to run.
//
// Operations are laid on timelines, each a chain, and carry a vector clock. A timeline is not a stream: any
// operation may continue one that lies wholly before it, so there are only as many as ever ran side by side.
// The host's threads count as one, since we cannot see how they wait for each other.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "runtime/core/operation.h"

namespace ptxemu::runtime {

// Where an operation lies in that order.
struct OperationTime {
  static constexpr uint64_t kNever = UINT64_MAX;

  HostCallRef call;
  uint64_t stream = 0;
  bool in_graph = false;
  uint64_t submission = 0;

  size_t timeline = 0;
  uint64_t tick = 0;
  std::vector<uint64_t> clock;   // by timeline: the last tick that is not after this one
  uint64_t known_from = kNever;  // the first submission that the host made knowing this to be done

  uint64_t started = 0;  // these two count starts and ends, as they really came
  uint64_t ended = kNever;
  bool releases = false;  // a flag that it sets may publish its other writes

  bool is_pending() const { return known_from == kNever; }
  bool precedes(const OperationTime& later) const {
    return known_from <= later.submission || (timeline < later.clock.size() && tick <= later.clock[timeline]);
  }
  void follow(const OperationTime& earlier, bool itself_too = true);
};

// For one thread at a time.
class OperationOrder {
 public:
  std::shared_ptr<OperationTime> start(const Operation& operation);
  void end(OperationTime& time) { time.ended = ++events_; }

  bool note_host_wait(const OperationTime& done, uint64_t next_submission);  // false if it had waited already
  void follow_host(OperationTime& time) const;
  // Whether all that has started precedes all that was submitted from then on.
  bool is_closed_from(uint64_t submission) const;

 private:
  struct Timeline {
    uint64_t ticks = 0;
    std::deque<std::shared_ptr<OperationTime>> pending;
    uint64_t known_from = 0;  // of the last one that is not pending

    bool is_closed_from(uint64_t submission) const { return pending.empty() && known_from <= submission; }
  };

  std::vector<Timeline> timelines_;
  uint64_t events_ = 0;
};

}  // namespace ptxemu::runtime
