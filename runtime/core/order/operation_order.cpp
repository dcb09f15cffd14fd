#include "runtime/core/order/operation_order.h"

#include <algorithm>
#include <iterator>

namespace ptxemu::runtime {

OperationTime::OperationTime(const Operation& operation)
    : call(operation.call),
      stream(operation.stream),
      in_graph(operation.in_graph),
      submission(operation.submission),
      epoch(operation.epoch),
      host_view(submission) {}

// A chain may be too long for recursion.
OperationTime::~OperationTime() {
  while (!pending_before.empty()) {
    const std::shared_ptr<OperationTime> earlier = std::move(pending_before.back());
    pending_before.pop_back();
    if (earlier.use_count() == 1)
      std::ranges::move(std::exchange(earlier->pending_before, {}), std::back_inserter(pending_before));
  }
}

void OperationTime::follow(const std::shared_ptr<OperationTime>& earlier, bool itself_too) {
  host_view = std::max(host_view, earlier->host_view);
  follows_host |= earlier->follows_host;
  if (earlier->known_from <= host_view) return;
  clock |= earlier->clock;
  if (itself_too) {
    clock.advance(earlier->timeline, earlier->tick);
    pending_before.push_back(earlier);
  } else {
    pending_before.insert(pending_before.end(), earlier->pending_before.begin(),
                          earlier->pending_before.end());
  }
}

std::shared_ptr<OperationTime> OperationOrder::start(const Operation& operation) {
  auto time = std::make_shared<OperationTime>(operation);
  time->started = ++events_;
  ++pending_;
  for (const OperationRef& earlier : operation.after) {
    if (!earlier || operation.waits_unseen) continue;
    time->follow(earlier->time);
    if (time->timeline == 0 && !std::exchange(earlier->time->is_continued, true)) {
      time->timeline = earlier->time->timeline;
      time->tick = earlier->time->tick + 1;
    }
    if (operation.may_start_early && earlier->work == Work::Kernel && earlier->stream == operation.stream &&
        earlier->in_graph == operation.in_graph)
      time->may_overtake.push_back(earlier->time->started);
  }
  if (time->timeline == 0) time->timeline = ++timelines_;
  return time;
}

bool OperationOrder::note_host_wait(OperationTime& done, uint64_t next_submission, bool itself_too) {
  const uint64_t before = pending_;
  const auto learn = [&](OperationTime& time) {
    if (!time.is_pending()) return;
    time.known_from = next_submission;
    last_known_from_ = std::max(last_known_from_, next_submission);
    --pending_;
  };
  if (itself_too) learn(done);
  for (auto rest = std::exchange(done.pending_before, {}); !rest.empty();) {
    const std::shared_ptr<OperationTime> earlier = std::move(rest.back());
    rest.pop_back();
    learn(*earlier);
    std::ranges::move(std::exchange(earlier->pending_before, {}), std::back_inserter(rest));
  }
  return pending_ != before;
}

void OperationOrder::note_chance_wait(OperationTime& done, uint64_t next_submission) {
  last_known_from_ = std::max(last_known_from_, next_submission);
  for (std::vector rest{&done}; !rest.empty();) {
    OperationTime& time = *rest.back();
    rest.pop_back();
    if (time.is_known_to_others()) continue;
    time.known_to_others_from = next_submission;
    for (const auto& earlier : time.pending_before) rest.push_back(earlier.get());
  }
}

void OperationOrder::follow_host(OperationTime& time) const {
  time.host_view = std::max(time.host_view, last_known_from_);
  time.follows_host = true;
}

}  // namespace ptxemu::runtime
