#include "tools/debug/explain.h"

#include "replay/query/capture_trace.h"
#include "tools/debug/complaint.h"
#include "tools/debug/language/evaluate.h"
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

ptx::Type scalar_type_of(const Datum& datum) {
  if (!datum.type->is_scalar()) throw Complaint("`why` explains one number, not a {}.", datum.type->name);
  const ptx::Type type = datum.type->number;
  return type == ptx::Type::None ? ptx::Type::U64 : type == ptx::Type::Pred ? ptx::Type::U8 : type;
}

trace::Explanation ask(Session& session, trace::Trace& trace, const std::string& text) {
  Traveller& traveller = session.traveller;
  if (traveller.place() == Traveller::Place::End && !text.empty()) {
    const Datum datum = evaluate(parse_expression(text), *session.scope());
    if (!datum.address) throw Complaint("That value is not in memory.");
    return must(why_element(trace, {}, {fmt::format("{:#x}", *datum.address), scalar_type_of(datum)}, {}));
  }
  const Moment& moment = traveller.moment();
  const unsigned lane = traveller.lane();
  const uint64_t step = moment.history.executed() - (moment.position.after ? 1 : 0);
  if (text.empty()) return must(why_step(trace, filter_for(moment, lane, step), "", {}));

  const Datum datum = evaluate(parse_expression(text), *session.scope());
  if (datum.address) {
    return must(why_memory(trace, filter_for(moment, lane, step), moment.position.after, *datum.address,
                           scalar_type_of(datum), {}));
  }
  if (datum.reg.empty()) throw Complaint("`why` takes a variable, a register or an element.");
  return must(why_step(trace, filter_for(moment, lane, datum.written_by), datum.reg, {}));
}

}  // namespace

void explain(Session& session, const std::string& text) {
  const auto trace = must(trace::open_capture(session.capture.folder()));
  const trace::Explanation explanation = ask(session, *trace, text);
  if (!text.empty()) {
    const auto scope = session.scope();
    session.say(fmt::format("{} = {}", text, text_of(evaluate(parse_expression(text), *scope), *scope)));
  }
  print_text(*trace, explanation, {});
  std::fflush(stdout);
}

}  // namespace ptxemu::debug
