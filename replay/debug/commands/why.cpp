// The `why` command: the slice of a value, as it is at this moment.
#include "replay/debug/debugger.h"
#include "replay/debug/language/evaluate.h"
#include "replay/query/capture_trace.h"

namespace ptxemu::debug {
namespace {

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

  const uint64_t step = moment.history.executed() - (moment.position.after ? 1 : 0);
  if (text.empty()) return must(why_step(trace, trace::Filter::of_step(debugger.thread(), step), "", {}));

  const TypedValue datum = evaluate(parse_expression(text), *debugger.scope());
  if (datum.address) {
    return must(why_memory(trace, trace::Filter::of_step(debugger.thread(), step), moment.position.after,
                           *datum.address, scalar_type_of(datum), {}));
  }
  if (datum.reg.empty()) throw CommandError("`why` takes a variable, a register or an element.");
  return must(why_step(trace, trace::Filter::of_step(debugger.thread(), datum.written_by), datum.reg, {}));
}

}  // namespace

Answer why(Debugger& debugger, const std::string& text) {
  const std::shared_ptr<trace::Trace> trace = must(trace::open_capture(debugger.capture.folder()));
  Why answer{.trace = trace, .explanation = ask(debugger, *trace, text)};
  if (text.empty()) return answer;
  const auto scope = debugger.scope();
  answer.value = {text, text_of(evaluate(parse_expression(text), *scope), *scope)};
  return answer;
}

}  // namespace ptxemu::debug
