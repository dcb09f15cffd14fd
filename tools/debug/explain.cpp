#include "tools/debug/explain.h"

#include "replay/debug/error.h"
#include "replay/debug/language/evaluate.h"
#include "replay/query/capture_trace.h"
#include "tools/trace/printer.h"

namespace ptxemu::debug {
namespace {

trace::Filter filter_for(const Moment& moment, unsigned lane, uint64_t step) {
  trace::Filter filter;
  filter.launches = {moment.launch.config.number, moment.launch.config.number};
  filter.children = {moment.launch.config.child, moment.launch.config.child};
  filter.block = moment.block();
  filter.thread = moment.thread(lane);
  filter.steps = {step, step};
  return filter;
}

ptx::Type scalar_type_of(const TypedValue& datum) {
  if (!datum.type->is_scalar()) throw CommandError("`why` explains one number, not a {}.", datum.type->name);
  const ptx::Type type = datum.type->number;
  return type == ptx::Type::None ? ptx::Type::U64 : type == ptx::Type::Pred ? ptx::Type::U8 : type;
}

trace::Explanation ask(Debugger& debugger, trace::Trace& trace, const std::string& text) {
  ReplayTimeline& timeline = debugger.timeline;
  if (timeline.state() == ReplayTimeline::State::End && !text.empty()) {
    const TypedValue datum = evaluate(parse_expression(text), *debugger.scope());
    if (!datum.address) throw CommandError("That value is not in memory.");
    return must(why_element(trace, {}, {fmt::format("{:#x}", *datum.address), scalar_type_of(datum)}, {}));
  }
  const Moment& moment = timeline.moment();
  const unsigned lane = timeline.lane();
  const uint64_t step = moment.history.executed() - (moment.position.after ? 1 : 0);
  if (text.empty()) return must(why_step(trace, filter_for(moment, lane, step), "", {}));

  const TypedValue datum = evaluate(parse_expression(text), *debugger.scope());
  if (datum.address) {
    return must(why_memory(trace, filter_for(moment, lane, step), moment.position.after, *datum.address,
                           scalar_type_of(datum), {}));
  }
  if (datum.reg.empty()) throw CommandError("`why` takes a variable, a register or an element.");
  return must(why_step(trace, filter_for(moment, lane, datum.written_by), datum.reg, {}));
}

}  // namespace

void explain(Debugger& debugger, const std::string& text) {
  const auto trace = must(trace::open_capture(debugger.capture.folder()));
  const trace::Explanation explanation = ask(debugger, *trace, text);
  if (!text.empty()) {
    const auto scope = debugger.scope();
    debugger.say(fmt::format("{} = {}", text, text_of(evaluate(parse_expression(text), *scope), *scope)));
  }
  print_text(*trace, explanation, {});
  std::fflush(stdout);
}

}  // namespace ptxemu::debug
