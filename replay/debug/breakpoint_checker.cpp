#include "replay/debug/breakpoint_checker.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "replay/debug/language/evaluate.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

// The last lane that wrote to the watched bytes, since its value is the one that stays.
unsigned writer_of(const Watch& watch, const Moment& moment) {
  if (watch.owner && watch.owner->thread) return *watch.owner->thread % kWarpSize;
  const OpInfo& info = moment.info();
  unsigned writer = moment.active().first();
  for (const unsigned lane : info.memory ? moment.event->executed : LaneMask{}) {
    if (watch.overlaps(generic_address(info, moment.source(0, lane)), info.memory->bytes)) writer = lane;
  }
  return writer;
}

}  // namespace

BreakpointChecker::BreakpointChecker(const capture::Capture& capture, size_t launch, const ModuleCode& code,
                                     const Inferior& inferior, const std::vector<Breakpoint>& points,
                                     std::vector<std::pair<unsigned, const CaughtFinding*>> catches)
    : capture_(capture), launch_(launch), code_(code), inferior_(inferior), catches_(std::move(catches)) {
  for (const Breakpoint& point : points) {
    const auto* watch = std::get_if<Watch>(&point.what);
    if (!could_hit(point, capture, launch, code) || (watch != nullptr && !watch->type)) continue;
    (watch != nullptr ? watches_ : breakpoints_).push_back(&point);
  }
  before_.resize(watches_.size());
}

bool BreakpointChecker::could_hit(const Breakpoint& point, const capture::Capture& capture, size_t launch,
                                  const ModuleCode& code) {
  const capture::CapturedLaunch& captured = capture.launches()[launch];
  if (const auto* linespec = std::get_if<Linespec>(&point.what))
    return point.enabled && linespec->may_be_in(code, captured.kernel);
  const auto* watch = std::get_if<Watch>(&point.what);
  if (watch == nullptr || !point.enabled) return false;
  if (watch->owner) return watch->owner->launch == launch;
  return !watch->type || std::ranges::any_of(captured.buffers, [&](const capture::Buffer& buffer) {
    const Allocation& allocation = capture.allocations()[buffer.allocation];
    return watch->overlaps(raw(allocation.start), allocation.bytes) ||
           allocation.kind == MemoryKind::Constant;
  });
}

bool BreakpointChecker::may_hold(const Breakpoint& point, const Launch& launch, const BlockId& block) const
    try {
  if (stepped_) return block == stepped_->block;
  if (!point.condition) return !std::get<Linespec>(point.what).is_kernel || block.cta == 0;
  return is_true(*point.condition, BlockScope(code_, launch.config, block.cta));
} catch (const CommandError&) {
  return true;
}

bool BreakpointChecker::follows(const Launch& launch, const BlockId& block) const {
  const auto owns = [&](const Breakpoint* point) {
    const auto& owner = std::get<Watch>(point->what).owner;
    return owner && owner->block == block;
  };
  // Where each such block would cost a run from the launch's start, it is cheaper to follow them all.
  const bool writes = inferior_.blocks_are_independent() ? writers_.contains(block)
                                                         : !writers_.empty() && !(block < *writers_.begin());
  return writes || std::ranges::any_of(watches_, owns) ||
         std::ranges::any_of(breakpoints_,
                             [&](const Breakpoint* point) { return may_hold(*point, launch, block); }) ||
         std::ranges::any_of(catches_, [&](const auto& each) { return each.second->is_in(launch, block); });
}

bool BreakpointChecker::traps_write(uint64_t address, uint64_t bytes) const {
  return std::ranges::any_of(watches_, [&](const Breakpoint* point) {
    return std::get<Watch>(point->what).overlaps(address, bytes);
  });
}

void BreakpointChecker::follow(const BlockId& block) { writers_.insert(block); }

// A condition that cannot be evaluated stops the run, as in gdb.
bool BreakpointChecker::holds(const Breakpoint& point, const Moment& moment, unsigned lane, Hit& hit) const
    try {
  hit = {moment.position, lane, point.number};
  return !point.condition || is_true(*point.condition, ThreadScope(code_, capture_, inferior_, moment, lane));
} catch (const CommandError& error) {
  hit.remark = fmt::format("Its condition cannot be tested: {}", error.what());
  return true;
}

// A lane hits a breakpoint when it arrives from another line. One on a kernel is hit once, unless it has a
// condition.
std::optional<Hit> BreakpointChecker::check_breakpoint(const Breakpoint& point, const Moment& moment) const {
  const Linespec& linespec = std::get<Linespec>(point.what);
  const auto covers = [&](const Op* op) {
    return std::ranges::any_of(code_.activations(op->info->instruction->line),
                               [&](const Activation& each) { return linespec.covers(each); });
  };
  if (moment.position.after || moment.info().glue || !covers(moment.step().op)) return std::nullopt;
  if (stepped_ && (moment.position.block != stepped_->block || moment.warp.index() != stepped_->warp))
    return std::nullopt;
  if (!point.condition && linespec.is_kernel && (moment.position.block.cta != 0 || moment.warp.index() != 0))
    return std::nullopt;
  for (const unsigned lane :
       moment.step().lanes&(stepped_ ? LaneMask::only(stepped_->lane) : LaneMask::all())) {
    const BlockHistory::Step* previous = moment.history.previous(moment.position.step, lane);
    const size_t depth = moment.step().calls->size();
    const bool was_in_frame = previous != nullptr && previous->calls->size() >= depth;
    if (was_in_frame && covers(previous->calls->size() == depth ? previous->op : (*previous->calls)[depth]))
      continue;
    if (Hit hit; holds(point, moment, lane, hit)) return hit;
  }
  return std::nullopt;
}

std::optional<std::string> BreakpointChecker::watched_bytes(const Watch& watch, const Moment& moment) const
    try {
  const OpInfo& info = moment.info();
  const bool may_write = info.writes_memory() || info.has(kMbarrier) ||
                         info.dataflow() == Dataflow::Control || info.dataflow() == Dataflow::None;
  if (watch.address && !may_write) return std::nullopt;
  if (!watch.owner)
    return LaunchScope(code_, capture_, launch_, inferior_).read(*watch.address, watch.type->bytes);

  const Watch::Owner& owner = *watch.owner;
  if (owner.block != moment.position.block ||
      (owner.thread && *owner.thread / kWarpSize != moment.warp.index()))
    return std::nullopt;
  const unsigned lane = owner.thread.value_or(0) % kWarpSize;
  if (watch.address)
    return ThreadScope(code_, capture_, inferior_, moment, lane).read(*watch.address, watch.type->bytes);
  const std::vector<StackFrame> stack = backtrace(code_, moment);
  const auto own = std::ranges::find_if(
      stack, [&](const StackFrame& frame) { return frame.activation->function == owner.function->function; });
  if (own == stack.end() || !moment.active().has(lane)) return std::nullopt;
  try {
    const ThreadScope scope(code_, capture_, inferior_, moment, lane, own - stack.begin());
    return scope.bytes_of(evaluate(watch.expression, scope));
  } catch (const CommandError&) {
    return "";  // it has no value yet
  }
} catch (const CommandError&) {
  return std::nullopt;
}

std::optional<Hit> BreakpointChecker::check_watchpoint(size_t index, const Moment& moment) {
  const Breakpoint& point = *watches_[index];
  const auto& watch = std::get<Watch>(point.what);
  std::optional<std::string> now = watched_bytes(watch, moment);
  if (!moment.position.after) {
    before_[index] = std::move(now);
    return std::nullopt;
  }
  const std::optional<std::string> was = std::exchange(before_[index], std::nullopt);
  Hit hit;
  if (!was || !now || now->empty() || *was == *now || !holds(point, moment, writer_of(watch, moment), hit))
    return std::nullopt;
  const BlockScope scope(code_, moment.launch.config, {});
  const auto text = [&](const std::string& bytes) {
    return bytes.size() == watch.type->bytes ? text_of({watch.type, {}, bytes}, scope) : "<not set>";
  };
  hit.old_value = text(*was);
  hit.new_value = text(*now);
  return hit;
}

std::optional<Hit> BreakpointChecker::check(const Moment& moment) {
  std::optional<Hit> hit;
  for (size_t i = 0; i < watches_.size(); ++i) {
    if (auto change = check_watchpoint(i, moment); change && !hit) hit = std::move(change);
  }
  for (const auto& [number, caught] : catches_) {
    if (const auto lane = hit ? std::nullopt : caught->lane_at(moment))
      hit = {moment.position, *lane, number, caught};
  }
  for (const Breakpoint* point : breakpoints_) {
    if (!hit) hit = check_breakpoint(*point, moment);
  }
  return hit;
}

}  // namespace ptxemu::debug
