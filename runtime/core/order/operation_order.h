// What surely happens before what, among operations and the host's waits. Only edges count, never the order
// in which things happened to run.
//
// Operations are laid on timelines, each a chain, and carry a vector clock of those that the host has yet to
// wait for. A timeline is not a stream: an operation continues that of any which it comes straight after,
// unless another has. A wait by any host thread counts for all, but for one case: when it takes in
// another thread's work by chance, that thread does not know until its epoch (host_epoch.h) has ended.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "emulator/common/vector_clock.h"
#include "runtime/core/operation.h"

namespace ptxemu::runtime {

// Where an operation lies in that order.
struct OperationTime {
  static constexpr uint64_t kNever = UINT64_MAX;

  explicit OperationTime(const Operation& operation);
  OperationTime(const OperationTime&) = delete;
  OperationTime& operator=(const OperationTime&) = delete;
  ~OperationTime();

  bool is_pending() const { return known_from == kNever; }
  bool is_known_to_others() const { return known_to_others_from != kNever; }
  bool precedes(const OperationTime& later) const {
    return known_from <= later.host_view || this == &later || tick <= later.clock.at(timeline) ||
           (known_to_others_from <= later.host_view &&
            (epoch != later.epoch || epoch == HostEpoch::None || later.follows_host));
  }
  // Comes after all that `earlier` does, and after that too unless told otherwise.
  void follow(const std::shared_ptr<OperationTime>& earlier, bool itself_too = true);

  HostCallRef call;
  uint64_t stream;
  bool in_graph;
  uint64_t submission;
  HostEpoch epoch;

  uint64_t timeline = 0;
  uint64_t tick = 1;
  bool is_continued = false;
  VectorClock clock;             // by timeline: the last tick before this one
  uint64_t host_view;            // it comes after all that the host knew to be done at this submission
  uint64_t known_from = kNever;  // the first submission that the host made knowing this to be done
  uint64_t known_to_others_from = kNever;  // the same, but for its own epoch
  bool follows_host = false;  // through a flag or a host function, which any thread may have spoken to
  std::vector<std::shared_ptr<OperationTime>> pending_before;  // through which a wait reaches the rest

  uint64_t started = 0;  // these two count starts and ends, as they really came
  uint64_t ended = kNever;
  bool releases = false;               // a flag that it sets may publish its other writes
  std::vector<uint64_t> may_overtake;  // the kernels, by `started`, whose end it need not wait for
};

// For one thread at a time.
class OperationOrder {
 public:
  std::shared_ptr<OperationTime> start(const Operation& operation);
  void end(OperationTime& time) { time.ended = ++events_; }

  // Of what came before `done`, and of that too unless told otherwise. False if it had waited already.
  bool note_host_wait(OperationTime& done, uint64_t next_submission, bool itself_too = true);
  void note_chance_wait(OperationTime& done, uint64_t next_submission);
  void follow_host(OperationTime& time) const;
  // Whether all that has started precedes all that was submitted from then on.
  bool is_closed_from(uint64_t submission) const { return pending_ == 0 && last_known_from_ <= submission; }

 private:
  uint64_t timelines_ = 0;
  uint64_t events_ = 0;
  uint64_t pending_ = 0;
  uint64_t last_known_from_ = 0;
};

}  // namespace ptxemu::runtime
