#include "replay/debug/history.h"

#include <algorithm>

namespace ptxemu::debug {

void BlockHistory::arrive(const Warp& warp, const Op& op) {
  const Calls* calls = &*calls_.begin();
  if (warp.frame().caller != nullptr) {
    Calls chain;
    for (const Frame* frame = &warp.frame(); frame->caller != nullptr; frame = frame->caller)
      chain.push_back(frame->call);
    std::ranges::reverse(chain);
    calls = &*calls_.insert(std::move(chain)).first;
  }
  WarpState& state = warps_.at(warp.index());
  state.steps.push_back(steps_.size());
  steps_.push_back({&op, calls, warp.active() - state.waiting, warp.index()});
  state.waiting |= warp.active();
}

void BlockHistory::execute(const InstructionEvent& event) {
  ++executed_;
  WarpState& state = warps_.at(event.warp);
  state.waiting -= event.active;
  const OpInfo& info = *event.op.info;
  const bool stores = info.dataflow() == Dataflow::Store && info.memory;
  const std::span<const Lanes<uint64_t>> given = stores ? event.sources.subspan(1) : event.results;
  if (given.empty() || !event.executed) return;

  if (state.records.size() <= event.call_depth) state.records.resize(event.call_depth + 1);
  Record& record = state.records[event.call_depth][&event.op];
  if (record.op == nullptr) {
    record = {&event.op, event.call_depth,
              stores ? std::span(info.sources).subspan(1) : std::span(info.results)};
    record.bits.resize(given.size());
  }
  if (event.executed == LaneMask::all()) {
    std::ranges::copy(given, record.bits.begin());
    record.executed.fill(executed_);
    return;
  }
  for (const unsigned lane : event.executed) {
    for (size_t i = 0; i < given.size(); ++i) record.bits[i][lane] = given[i][lane];
    record.executed[lane] = executed_;
  }
}

const BlockHistory::Step* BlockHistory::previous(size_t step, unsigned lane) const {
  const std::vector<uint32_t>& own = warps_.at(steps_[step].warp).steps;
  for (auto at = std::ranges::lower_bound(own, step); at != own.begin();) {
    const Step& earlier = steps_[*--at];
    if (earlier.lanes.has(lane) && !earlier.op->info->glue) return &earlier;
  }
  return nullptr;
}

const BlockHistory::Step* BlockHistory::latest(uint32_t warp) const {
  const std::vector<uint32_t>& own = warps_.at(warp).steps;
  return own.empty() ? nullptr : &steps_[own.back()];
}

std::vector<const BlockHistory::Record*> BlockHistory::records(uint32_t warp) const {
  std::vector<const Record*> all;
  for (const auto& at_depth : warps_.at(warp).records) {
    for (const auto& [op, record] : at_depth) all.push_back(&record);
  }
  return all;
}

}  // namespace ptxemu::debug
