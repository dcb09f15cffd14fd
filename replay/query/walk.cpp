#include "replay/query/walk.h"

#include <algorithm>
#include <map>

namespace ptxemu::trace {
namespace {

// For each lane that is inside a call, the innermost of the user's lines that led there.
class Callers {
 public:
  explicit Callers(const Definitions& trace) : trace_(trace) {}

  void clear() { warps_.clear(); }

  void follow(const Step& step) {
    if (step.op->call) {
      Warp& warp = warps_[{step.cta, step.warp}];
      warp.lanes |= step.executed;
      for (const unsigned lane : step.executed) warp.by_depth[step.call_depth][lane] = stack_of(step, lane);
    } else if (step.op->exits && !warps_.empty()) {
      const auto warp = warps_.find({step.cta, step.warp});
      if (warp != warps_.end() && !(warp->second.lanes -= step.executed)) warps_.erase(warp);
    }
  }

  Id stack_of(const Step& step, unsigned lane) const {
    const Id own = step.op->instruction.stack;
    if (step.call_depth == 0 || trace_.has_user_line(own)) return own;
    const auto warp = warps_.find({step.cta, step.warp});
    if (warp == warps_.end()) return own;
    const auto calls = warp->second.by_depth.find(step.call_depth - 1);
    if (calls == warp->second.by_depth.end()) return own;
    const Id caller = calls->second[lane].value_or(own);
    return trace_.has_user_line(caller) ? caller : own;
  }

 private:
  struct Warp {
    LaneMask lanes;  // that have made a call, and have not exited
    std::map<uint32_t, std::array<std::optional<Id>, kWarpSize>> by_depth;
  };

  const Definitions& trace_;
  std::map<std::pair<uint64_t, uint32_t>, Warp> warps_;
};

bool names_file(const LineFilter& filter, const File& file) {
  if (filter.file.empty()) return !file.library;
  return file.path == filter.file || file.path.ends_with("/" + filter.file);
}

class Walk {
 public:
  Walk(Trace& trace, const Filter& filter, Visitor& visitor)
      : trace_(trace),
        filter_(filter),
        visitor_(visitor),
        visits_events_(!filter.leaves_out_grids() && !filter.thread && !filter.line &&
                       (trace.steps() || filter.steps == Range{})),
        event_steps_(trace.steps() ? filter.steps : Range{}),
        callers_(trace) {}

  Result<void> run() {
    for (size_t page = 0; page < trace_.pages() && !done_; ++page) {
      auto events = trace_.page(page);
      if (!events) return events.error();
      for (Event& event : *events) {
        if (std::holds_alternative<LaunchEnd>(event.what)) {
          if (auto visited = visit_steps(event.step); !visited) return visited;
        }
        if (done_) break;
        visit_event(std::move(event));
      }
    }
    return visit_steps(UINT64_MAX);
  }

 private:
  const Launch& launch() const { return std::get<Launch>(launch_->what); }

  void visit_event(Event event) {
    const bool ends_launch = std::holds_alternative<LaunchEnd>(event.what);
    if (event.step > event_steps_.last) {
      done_ = true;
    } else if ((visits_events_ || (launch_ && ends_launch)) && event.step >= event_steps_.first) {
      done_ = !visitor_.on_event(event);
    }
    if (ends_launch) launch_.reset();
    const auto* next = std::get_if<Launch>(&event.what);
    if (next == nullptr) return;

    launch_.reset();
    if (!next->program || !filter_.selects(trace_, *next)) return;
    if (filter_.block) cta_ = index_of(*filter_.block, next->grid);
    if (filter_.thread && !(thread_ = index_of(*filter_.thread, next->block))) return;
    launch_ = std::move(event);
    callers_.clear();
  }

  Result<void> visit_steps(uint64_t end) {
    if (!launch_ || done_) return {};
    while (filter_.line && stack_fits_.size() < trace_.stacks.size()) {
      stack_fits_.push_back(
          std::ranges::any_of(trace_.stacks[stack_fits_.size()].frames, [&](const Frame& frame) {
            return filter_.line->lines.has(frame.line) && names_file(*filter_.line, trace_.files[frame.file]);
          }));
    }
    return trace_.read({launch(), launch_->step, end}, {cta_, filter_.steps, filter_.non_finite},
                       [&](const Step& step) {
                         if (cta_.value_or(step.cta) == step.cta) visit_step(step);
                         return !done_;
                       });
  }

  void visit_step(const Step& step) {
    if (thread_ && *thread_ / kWarpSize != step.warp) return;
    const LaneMask wanted = thread_ ? step.active & LaneMask::only(*thread_ % kWarpSize) : step.active;
    // Glue that reaches memory does the work of a matrix instruction, unless it only passes a parameter.
    const bool is_glue = step.op->glue && (!step.op->access || step.op->access->space == ptx::Space::Param);
    if (wanted && (filter_.glue || !is_glue) && filter_.steps.has(step.number)) {
      const Id stack = callers_.stack_of(step, wanted.first());
      if (!filter_.line || is_on_line(step, stack)) {
        done_ = !visitor_.on_step({*launch_, launch(), step, wanted, step.executed & wanted, stack});
      }
    }
    callers_.follow(step);
  }

  // A fused op stands for two lines. Code without line information goes by the lines of its PTX.
  bool is_on_line(const Step& step, Id stack) const {
    const auto fits = [&](const Instruction& instruction) {
      if (!trace_.stacks[instruction.stack].frames.empty()) return bool{stack_fits_[instruction.stack]};
      return trace_.stacks[stack].frames.empty() && filter_.line->lines.has(instruction.line) &&
             names_file(*filter_.line, trace_.files[trace_.programs[step.program].module]);
    };
    return stack_fits_[stack] || fits(step.op->instruction) ||
           (step.op->fused_with && fits(*step.op->fused_with));
  }

  Trace& trace_;
  const Filter& filter_;
  Visitor& visitor_;
  const bool visits_events_;
  const Range event_steps_;  // of the events to visit
  std::vector<bool> stack_fits_;
  bool done_ = false;

  std::optional<Event> launch_;  // the one under way, if the filter wants it
  std::optional<uint64_t> cta_;
  std::optional<uint64_t> thread_;
  Callers callers_;
};

}  // namespace

Filter Filter::of_step(const ThreadName& thread, uint64_t step) {
  Filter filter;
  filter.launches = {thread.launch, thread.launch};
  filter.children = {thread.child, thread.child};
  filter.block = thread.block;
  filter.thread = thread.thread;
  filter.steps = {step, step};
  return filter;
}

Problem parse(std::string_view text, std::optional<LineFilter>& filter) {
  if (text.starts_with("./")) text.remove_prefix(2);
  const size_t colon = text.rfind(':');
  filter = LineFilter{std::string(colon == std::string_view::npos ? "" : text.substr(0, colon))};
  return parse(text.substr(colon + 1), filter->lines);
}

Result<void> walk(Trace& trace, const Filter& filter, Visitor& visitor) {
  return Walk(trace, filter, visitor).run();
}

Result<void> each_event(Trace& trace, const std::function<bool(const Event&)>& visit) {
  for (size_t page = 0; page < trace.pages(); ++page) {
    const auto events = trace.page(page);
    if (!events) return events.error();
    if (!std::ranges::all_of(*events, std::cref(visit))) break;
  }
  return {};
}

}  // namespace ptxemu::trace
