#include "runtime/core/order/history.h"

#include <algorithm>

namespace ptxemu::runtime {

void Moment::follow(const Moment& earlier, bool itself_too) {
  clock.resize(std::max(clock.size(), earlier.clock.size()));
  for (size_t i = 0; i < earlier.clock.size(); ++i) {
    clock[i] = std::max(clock[i], i == earlier.timeline && !itself_too ? earlier.tick - 1 : earlier.clock[i]);
  }
}

std::shared_ptr<Moment> History::start(const Operation& operation) {
  auto moment = std::make_shared<Moment>(
      Moment{operation.call, operation.stream, operation.in_graph, operation.submission});
  moment->started = ++events_;
  for (const OperationRef& earlier : operation.after) {
    if (earlier) moment->follow(*earlier->moment);
  }

  std::vector<uint64_t>& clock = moment->clock;
  size_t& index = moment->timeline;
  while (index < timelines_.size() && !(index < clock.size() && clock[index] == timelines_[index].ticks) &&
         !timelines_[index].is_closed_from(moment->submission)) {
    ++index;
  }
  if (index == timelines_.size()) timelines_.emplace_back();
  clock.resize(std::max(clock.size(), index + 1));
  clock[index] = moment->tick = ++timelines_[index].ticks;
  timelines_[index].pending.push_back(moment);
  return moment;
}

bool History::tell_host(const Moment& done, uint64_t next_submission) {
  bool is_news = false;
  for (size_t i = 0; i < done.clock.size(); ++i) {
    Timeline& timeline = timelines_[i];
    for (; !timeline.pending.empty() && timeline.pending.front()->tick <= done.clock[i]; is_news = true) {
      timeline.known_from = std::max(timeline.known_from, next_submission);
      timeline.pending.front()->known_from = next_submission;
      timeline.pending.pop_front();
    }
  }
  return is_news;
}

void History::follow_host(Moment& moment) const {
  moment.clock.resize(timelines_.size());
  for (size_t i = 0; i < timelines_.size(); ++i)
    moment.clock[i] = std::max(moment.clock[i], timelines_[i].ticks - timelines_[i].pending.size());
}

bool History::is_closed_from(uint64_t submission) const {
  return std::ranges::all_of(timelines_,
                             [&](const Timeline& timeline) { return timeline.is_closed_from(submission); });
}

}  // namespace ptxemu::runtime
