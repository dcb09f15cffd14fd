#include "runtime/core/order/operation_order.h"

#include <algorithm>

namespace ptxemu::runtime {

void OperationTime::follow(const OperationTime& earlier, bool itself_too) {
  clock.resize(std::max(clock.size(), earlier.clock.size()));
  for (size_t i = 0; i < earlier.clock.size(); ++i) {
    clock[i] = std::max(clock[i], i == earlier.timeline && !itself_too ? earlier.tick - 1 : earlier.clock[i]);
  }
}

std::shared_ptr<OperationTime> OperationOrder::start(const Operation& operation) {
  auto time = std::make_shared<OperationTime>(
      OperationTime{operation.call, operation.stream, operation.in_graph, operation.submission});
  time->started = ++events_;
  for (const OperationRef& earlier : operation.after) {
    if (earlier) time->follow(*earlier->time);
  }

  std::vector<uint64_t>& clock = time->clock;
  size_t& index = time->timeline;
  while (index < timelines_.size() && !(index < clock.size() && clock[index] == timelines_[index].ticks) &&
         !timelines_[index].is_closed_from(time->submission)) {
    ++index;
  }
  if (index == timelines_.size()) timelines_.emplace_back();
  clock.resize(std::max(clock.size(), index + 1));
  clock[index] = time->tick = ++timelines_[index].ticks;
  timelines_[index].pending.push_back(time);
  return time;
}

bool OperationOrder::note_host_wait(const OperationTime& done, uint64_t next_submission) {
  bool is_new = false;
  for (size_t i = 0; i < done.clock.size(); ++i) {
    Timeline& timeline = timelines_[i];
    for (; !timeline.pending.empty() && timeline.pending.front()->tick <= done.clock[i]; is_new = true) {
      timeline.known_from = std::max(timeline.known_from, next_submission);
      timeline.pending.front()->known_from = next_submission;
      timeline.pending.pop_front();
    }
  }
  return is_new;
}

void OperationOrder::follow_host(OperationTime& time) const {
  time.clock.resize(timelines_.size());
  for (size_t i = 0; i < timelines_.size(); ++i)
    time.clock[i] = std::max(time.clock[i], timelines_[i].ticks - timelines_[i].pending.size());
}

bool OperationOrder::is_closed_from(uint64_t submission) const {
  return std::ranges::all_of(timelines_,
                             [&](const Timeline& timeline) { return timeline.is_closed_from(submission); });
}

}  // namespace ptxemu::runtime
