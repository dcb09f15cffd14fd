#include "replay/query/why.h"

#include <fmt/core.h>

#include "support/options.h"

namespace ptxemu::trace {
namespace {

using ptx::Space;

// A value in one thread's step: a register, or else memory that the step wrote.
struct Start {
  Launch launch;
  StepHead step;
  unsigned lane = 0;
  Id stack = 0;
  ptx::Type type{};
  const Operand* operand = nullptr;
  bool is_result = false;
  unsigned offset = 0;
  Location location;
};

Start start_at(const Visit& visit, unsigned lane) { return {visit.launch, visit.step, lane, visit.stack}; }

Start in_register(const Visit& visit, unsigned lane, const Operand& operand, bool is_result) {
  Start start = start_at(visit, lane);
  start.type = operand.type;
  start.operand = &operand;
  start.is_result = is_result;
  return start;
}

Start in_memory(const Definitions& definitions, const Visit& visit, unsigned lane, unsigned element) {
  const Op& op = *visit.step.op;
  Start start = start_at(visit, lane);
  start.type = op.sources.back().type;
  start.location = locate(definitions, visit.launch, visit.step, lane) +
                   uint64_t{element} * (op.access->bytes / elements_written(op));
  return start;
}

bool can_be_asked(const Operand& operand) {
  return operand.home == Home::Register || operand.home == Home::Argument;
}

// Where in the step the value is. Of a packed one, only its part.
std::optional<Start> start_of(const Definitions& definitions, const Match& match, const ValueQuery& target) {
  const Step& step = match.visit.step;
  const Op& op = *step.op;
  const unsigned lane = match.lanes.first();
  const auto narrowed = [&](Start start, const Column& column) -> std::optional<Start> {
    const Datum whole{start.type, column.at(lane)};
    for (unsigned i = 0; i < whole.elements(); ++i) {
      const auto [type, bits] = whole.element(i);
      if (!target.pattern_in(type).matches(bits)) continue;
      start.type = type;
      start.offset = i * bytes_of(type);
      return start;
    }
    return target.pattern_in(whole.type).matches(whole.bits) ? std::optional(start) : std::nullopt;
  };
  for (unsigned i = 0; i < elements_written(op); ++i) {
    if (auto start = narrowed(in_memory(definitions, match.visit, lane, i), written_column(step, i)))
      return start;
  }
  for (size_t i = 0; i < op.results.size(); ++i) {
    if (auto start = narrowed(in_register(match.visit, lane, op.results[i], true), step.results[i]))
      return start;
  }
  // A flush, or the math library's answer.
  if (match.born && elements_written(op) != 0) return in_memory(definitions, match.visit, lane, 0);
  if (match.born && !op.results.empty()) return in_register(match.visit, lane, op.results[0], true);
  for (size_t i = 0; i < op.sources.size(); ++i) {
    if (!can_be_asked(op.sources[i])) continue;
    if (auto start = narrowed(in_register(match.visit, lane, op.sources[i], false), step.sources[i]))
      return start;
  }
  return std::nullopt;
}

// A line's last instructions often only count its loop.
int interest_of(const Start& start) {
  if (start.operand == nullptr || ptx::is_float(start.type)) return 3;
  return start.type != ptx::Type::Pred ? 2 : start.is_result ? 1 : 0;
}

class FirstStep final : public Visitor {
 public:
  bool on_step(const Visit& visit) override {
    start = start_at(visit, visit.wanted.first());
    return false;
  }

  std::optional<Start> start;
};

class LastValue final : public Visitor {
 public:
  LastValue(const Definitions& definitions, const std::string& name, uint64_t most_steps)
      : definitions_(definitions), name_(name), most_steps_(most_steps) {}

  bool on_step(const Visit& visit) override {
    if (auto found = value_in(visit); found && (!start || interest_of(*found) >= interest_of(*start)))
      start = std::move(found);
    return ++steps < most_steps_;
  }

  std::optional<Start> start;
  uint64_t steps = 0;

 private:
  std::optional<Start> value_in(const Visit& visit) const {
    const Op& op = *visit.step.op;
    const auto is_named = [&](const Operand& operand) {
      return operand.name == name_ || operand.name == "%" + name_ || operand.name == "-" + name_;
    };
    if (visit.step.is_landing()) return std::nullopt;
    if (!name_.empty()) {
      const unsigned lane = (visit.lanes ? visit.lanes : visit.wanted).first();
      for (const Operand& result : op.results) {
        if (visit.lanes && is_named(result)) return in_register(visit, lane, result, true);
      }
      for (const Operand& source : op.sources) {
        if (can_be_asked(source) && is_named(source)) return in_register(visit, lane, source, false);
      }
      if (op.guard && is_named(*op.guard)) return in_register(visit, lane, *op.guard, false);
      return std::nullopt;
    }
    if (visit.lanes && elements_written(op) != 0)
      return in_memory(definitions_, visit, visit.lanes.first(), 0);
    if (visit.lanes && !op.results.empty())
      return in_register(visit, visit.lanes.first(), op.results[0], true);
    if (op.guard) return in_register(visit, visit.wanted.first(), *op.guard, false);
    return std::nullopt;
  }

  const Definitions& definitions_;
  const std::string& name_;
  const uint64_t most_steps_;
};

// Goes forward to the criterion, and then backwards until nothing is live.
class BackwardPass {
 public:
  BackwardPass(Trace& trace, const SliceOptions& options) : trace_(trace), options_(options) {}

  // The slice starts at the end of `launch`, or else after so many events. `ask` adds the criterion there.
  Result<Slice> run(const std::optional<Launch>& launch, uint64_t events, std::optional<StepId> step,
                    const std::function<void(Slicer&)>& ask) {
    if (auto arrived = go_forward(launch, events); !arrived) return arrived.error();
    Slicer slicer(trace_, std::move(objects_), options_);
    bool has_asked = !launch;
    if (has_asked) ask(slicer);

    uint64_t launch_end = UINT64_MAX;
    std::vector<Event> meanwhile;  // what other threads did during a launch counts as before it
    while (!has_asked || !slicer.is_done()) {
      if (auto turned = previous_page(); !turned) return turned.error();
      if (page_.empty()) break;
      Event event = std::move(page_.back());
      page_.pop_back();
      if (std::holds_alternative<LaunchEnd>(event.what)) {
        launch_end = event.step;
        in_launch_ = true;
      } else if (const auto* started = std::get_if<Launch>(&event.what)) {
        slicer.enter(event);
        if (!std::exchange(has_asked, true)) ask(slicer);
        if (auto read =
                go_through(slicer, {*started, event.step, launch_end}, std::exchange(step, std::nullopt));
            !read)
          return read.error();
        for (const Event& other : std::exchange(meanwhile, {})) slicer.undo(other);
        in_launch_ = false;
      } else if (in_launch_) {
        meanwhile.push_back(std::move(event));
      } else {
        slicer.undo(event);
      }
    }
    return std::move(slicer).finish();
  }

 private:
  Result<void> go_forward(const std::optional<Launch>& launch, uint64_t events) {
    bool is_in_it = false;
    for (; pages_ < trace_.pages(); ++pages_) {
      auto page = trace_.page(pages_);
      if (!page) return page.error();
      page_.clear();
      for (Event& event : *page) {
        if (!launch && events-- == 0) return {};
        objects_.apply(event);
        if (const auto* started = std::get_if<Launch>(&event.what)) {
          in_launch_ = true;
          is_in_it = launch && started->id() == launch->id();
        }
        if (std::holds_alternative<LaunchEnd>(page_.emplace_back(std::move(event)).what)) {
          in_launch_ = false;
          if (is_in_it) return {};
        }
      }
    }
    page_.clear();
    return {};
  }

  Result<void> previous_page() {
    while (page_.empty() && pages_ != 0) {
      auto page = trace_.page(--pages_);
      if (!page) return page.error();
      page_ = *std::move(page);
    }
    return {};
  }

  Result<void> go_through(Slicer& slicer, const LaunchSteps& traced, std::optional<StepId> step) {
    if (traced.launch.program) {
      if (auto read = trace_.read_back(traced, step, slicer); !read) return read;
    }
    slicer.leave();
    if (!traced.launch.program || (traced.launch.only_block && traced.launch.grid.count() > 1 && !step))
      slicer.note_untraced_steps();
    return {};
  }

  Trace& trace_;
  const SliceOptions& options_;
  Objects objects_{trace_};
  size_t pages_ = 0;         // before `page_`
  std::vector<Event> page_;  // the part of one that lies behind
  bool in_launch_ = false;
};

Result<Explanation> explain(Trace& trace, const Start& start, const SliceOptions& options) {
  const std::optional<Id> user_line =
      trace.has_user_line(start.stack) ? std::optional(start.stack) : std::nullopt;
  auto slice = BackwardPass(trace, options)
                   .run(start.launch, 0, StepId{start.step.cta, start.step.number}, [&](Slicer& slicer) {
                     if (start.operand == nullptr)
                       return slicer.add_criterion(start.location + start.offset, start.type, user_line);
                     const PendingUse use{.type = start.type,
                                          .size = static_cast<uint8_t>(bytes_of(start.type)),
                                          .user_line = user_line};
                     slicer.add_criterion(start.step,
                                          {use, static_cast<uint8_t>(start.lane),
                                           static_cast<uint8_t>(start.offset), start.operand},
                                          start.is_result);
                   });
  if (!slice) return slice.error();
  return Explanation{.launch = start.launch.number,
                     .child = start.launch.child,
                     .step = start.step.number,
                     .block = start.launch.grid.at(start.step.cta),
                     .thread = start.launch.block.at(uint64_t{start.step.warp} * kWarpSize + start.lane),
                     .slice = *std::move(slice)};
}

}  // namespace

Result<Explanation> why_element(Trace& trace, const Filter& filter, const ElementName& name,
                                const SliceOptions& options) {
  if (name.indices.first != name.indices.last) return bad_usage("why explains one element at a time");
  const auto found = resolve(trace, filter, name, ptx::Type::B32);
  if (!found) return found.error();
  Location location{found->array.space, 0, found->bytes.address};
  if (location.space == Space::Shared) {
    location.owner = *index_of(filter.block.value_or(found->launch->only_block.value_or(Dim3{0, 0, 0})),
                               found->launch->grid);
    if (!found->launch->program)
      return bad_usage(fmt::format("launch {} was not traced", found->launch->number));
  }
  const bool outlasts_grid = location.space != Space::Shared && found->events != 0;
  auto slice = BackwardPass(trace, options)
                   .run(outlasts_grid ? std::nullopt : found->launch, found->events, std::nullopt,
                        [&](Slicer& slicer) { slicer.add_criterion(location, found->type); });
  if (!slice) return slice.error();
  return Explanation{.element = element_of(&found->array, location, found->type),
                     .launch = found->launch ? std::optional(found->launch->number) : std::nullopt,
                     .child = found->launch ? found->launch->child : 0,
                     .slice = *std::move(slice)};
}

Result<Explanation> why_value(Trace& trace, Filter filter, const ValueQuery& target,
                              const SliceOptions& options) {
  std::optional<Start> start;
  bool is_computed = false;
  const auto look = [&](bool quickly) {
    filter.non_finite = quickly;
    start.reset();
    return search(trace, filter, target, Listing::All, [&](const Match& match) {
      if (start && !match.computed) return true;
      if (auto found = start_of(trace, match, target)) {
        start = std::move(found);
        is_computed = match.computed;
      }
      return !is_computed;
    });
  };
  // A capture can tell cheaply where arithmetic gave such a value, but not where one was only moved.
  const bool has_shortcut = target.is_non_finite() && !trace.steps();
  if (const auto looked = look(has_shortcut); !looked) return looked.error();
  if (has_shortcut && !is_computed) {
    if (const auto looked = look(false); !looked) return looked.error();
  }
  if (start) return explain(trace, *start, options);

  std::optional<LibraryMatch> first;
  const auto keep = [&](const LibraryMatch& match) { return first = match, false; };
  if (const auto looked = search_libraries(trace, filter, target, keep); !looked) return looked.error();
  if (!first) return Explanation{};
  const Tensor& output = first->output();
  auto slice =
      BackwardPass(trace, options).run(std::nullopt, first->events, std::nullopt, [&](Slicer& slicer) {
        slicer.add_criterion({Space::Global, 0, output.address_of(first->rank)}, output.type);
      });
  if (!slice) return slice.error();
  return Explanation{.slice = *std::move(slice)};
}

Result<Explanation> why_step(Trace& trace, Filter filter, const std::string& operand,
                             const SliceOptions& options) {
  const bool is_one_step = filter.steps.first == filter.steps.last;
  filter.glue = is_one_step;
  LastValue last(trace, operand, is_one_step ? 2 : UINT64_MAX);
  // In a capture every grid has a step of that number, and the host's is meant unless another is named.
  if (is_one_step && !trace.steps() && filter.children == Range{}) {
    Filter of_host = filter;
    of_host.children = {0, 0};
    if (auto walked = walk(trace, of_host, last); !walked) return walked.error();
  }
  if (last.steps == 0) {
    if (auto walked = walk(trace, filter, last); !walked) return walked.error();
  }
  if (last.steps == 0) return bad_usage("the options fit no step");
  if (last.steps > 1 && is_one_step) {
    return bad_usage(
        "in a capture, each block counts its steps from 0: add --launch and --block, and --child for a "
        "launch that a kernel made");
  }
  if (last.start) return explain(trace, *last.start, options);
  return bad_usage(operand.empty()
                       ? "the steps that the options select give no value"
                       : fmt::format("the steps that the options select have no register {}", operand));
}

Result<Explanation> why_memory(Trace& trace, Filter filter, bool after, uint64_t address, ptx::Type type,
                               const SliceOptions& options) {
  filter.glue = true;
  FirstStep first;
  if (auto walked = walk(trace, filter, first); !walked) return walked.error();
  if (!first.start) return bad_usage("the options fit no step");
  Start& start = *first.start;
  start.type = type;
  start.location = locate(trace, start.launch, start.step, start.lane, Space::Generic, address);
  if (!after && start.step.number != 0) --start.step.number;
  return explain(trace, start, options);
}

}  // namespace ptxemu::trace
