#include "emulator/record/walk.h"

#include <algorithm>
#include <map>

namespace ptxemu::trace {
namespace {

// For each lane that is inside a call, the innermost of the user's lines that led there.
class Callers {
 public:
  explicit Callers(const Trace& trace) : trace_(trace) {}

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

  const Trace& trace_;
  std::map<std::pair<uint64_t, uint32_t>, Warp> warps_;
};

bool names_file(const LineFilter& filter, const File& file) {
  if (filter.file.empty()) return !file.library;
  return file.path == filter.file || file.path.ends_with("/" + filter.file);
}

class Walk {
 public:
  Walk(const Trace& trace, const Filter& filter, Visitor& visitor)
      : trace_(trace),
        filter_(filter),
        visitor_(visitor),
        visits_events_(!filter.narrows() && !filter.thread && !filter.line),
        callers_(trace) {
    if (!filter.line) return;
    for (const Stack& stack : trace.stacks) {
      stack_fits_.push_back(std::ranges::any_of(stack.frames, [&](const Frame& frame) {
        return filter.line->lines.has(frame.line) && names_file(*filter.line, trace.files[frame.file]);
      }));
    }
  }

  Result<void> run() {
    std::string contents;
    for (const Chunk& chunk : trace_.file().chunks()) {
      if (chunk.kind != ChunkKind::Timeline || done_) continue;
      if (auto read = trace_.file().read(chunk, contents); !read) return read;
      for (RecordReader records(contents); !records.empty() && !done_;) {
        Event event;
        records.get(event);
        if (records.failed() || !trace_.is_sound(event)) {
          return trace_.file().damage(chunk, "a host call makes no sense");
        }
        if (auto visited = visit_steps_before(event.step); !visited) return visited;
        if (!done_) visit_event(std::move(event));
      }
    }
    return visit_steps_before(trace_.steps());
  }

 private:
  const Launch& launch() const { return std::get<Launch>(launch_->what); }

  void visit_event(Event event) {
    if (event.step > filter_.steps.last) {
      done_ = true;
    } else if ((visits_events_ || (launch_ && std::holds_alternative<LaunchEnd>(event.what))) &&
               event.step >= filter_.steps.first) {
      done_ = !visitor_.on_event(event);
    }
    const auto* next = std::get_if<Launch>(&event.what);
    if (next == nullptr) return;

    launch_.reset();
    const std::string& name = trace_.names[trace_.kernels[next->kernel].name].text;
    if (!next->program || !filter_.has_launch(next->number, name, next->grid)) return;
    if (filter_.block) cta_ = index_of(*filter_.block, next->grid);
    if (filter_.thread && !(thread_ = index_of(*filter_.thread, next->block))) return;
    launch_ = std::move(event);
    callers_.clear();
  }

  Result<void> visit_steps_before(uint64_t end) {
    end = std::min(end, trace_.steps());
    uint64_t next = std::max(std::exchange(position_, end), filter_.steps.first);
    if (end > filter_.steps.last) end = filter_.steps.last + 1;

    while (launch_ && next < end && !done_) {
      const Chunk& chunk =
          *(std::ranges::upper_bound(trace_.step_chunks(), next, {}, &Chunk::first_step) - 1);
      const uint64_t stop = std::min(end, chunk.first_step + chunk.steps);
      if (!cta_ || (chunk.least_cta <= *cta_ && *cta_ <= chunk.greatest_cta)) {
        if (auto visited = visit_steps(chunk, next, stop); !visited) return visited;
      }
      next = stop;
    }
    return {};
  }

  // The chunk stays open, since it may hold the steps of many launches.
  Result<void> visit_steps(const Chunk& chunk, uint64_t first, uint64_t end) {
    if (&chunk != open_chunk_) {
      if (auto read = trace_.file().read(chunk, contents_); !read) return read;
      open_chunk_ = &chunk;
      decoder_.emplace(chunk, contents_, trace_.programs);
    }
    const uint64_t ctas = launch().grid.count();
    const uint64_t threads = launch().block.count();
    while (decoder_->next_number() < end && !done_) {
      const Step* step = decoder_->next();
      if (step != nullptr && step->number < first) continue;
      if (step == nullptr || step->cta >= ctas || uint64_t{step->warp} * kWarpSize >= threads) {
        return trace_.file().damage(chunk, "a step makes no sense");
      }
      if (cta_.value_or(step->cta) == step->cta) visit_step(*step);
    }
    return {};
  }

  void visit_step(const Step& step) {
    if (thread_ && *thread_ / kWarpSize != step.warp) return;
    const LaneMask wanted = thread_ ? step.active & LaneMask::only(*thread_ % kWarpSize) : step.active;
    if (wanted && (filter_.glue || !step.op->glue)) {
      const Id stack = callers_.stack_of(step, wanted.first());
      if (!filter_.line || is_on_line(step, stack)) {
        done_ = !visitor_.on_step({*launch_, launch(), step, step.executed & wanted, stack});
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

  const Trace& trace_;
  const Filter& filter_;
  Visitor& visitor_;
  const bool visits_events_;
  std::vector<bool> stack_fits_;
  bool done_ = false;

  std::optional<Event> launch_;  // the latest, if the filter wants it
  std::optional<uint64_t> cta_;
  std::optional<uint64_t> thread_;
  Callers callers_;

  uint64_t position_ = 0;  // the steps before it are dealt with
  const Chunk* open_chunk_ = nullptr;
  std::string contents_;
  std::optional<StepDecoder> decoder_;
};

}  // namespace

Problem parse(std::string_view text, std::optional<LineFilter>& filter) {
  if (text.starts_with("./")) text.remove_prefix(2);
  const size_t colon = text.rfind(':');
  filter = LineFilter{std::string(colon == std::string_view::npos ? "" : text.substr(0, colon))};
  return parse(text.substr(colon + 1), filter->lines);
}

Result<void> walk(const Trace& trace, const Filter& filter, Visitor& visitor) {
  return Walk(trace, filter, visitor).run();
}

}  // namespace ptxemu::trace
