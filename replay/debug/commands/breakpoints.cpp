// Commands that set and clear breakpoints, watchpoints and catchpoints.
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "emulator/common/address_map.h"
#include "replay/debug/debugger.h"
#include "replay/debug/language/evaluate.h"
#include "report/places.h"
#include "support/options.h"

namespace ptxemu::debug {
namespace {

constexpr uint64_t kMostWatchedBytes = 4096;

void set_condition(Breakpoint& point, const std::string& text) {
  point.condition = text.empty() ? std::nullopt : std::optional(parse_expression(text));
  point.condition_text = text;
}

// Cuts a clause off the end of `text`, and gives what followed its word.
std::string take_clause(std::string& text, const std::string& word) {
  const size_t at = text.find(" " + word + " ");
  if (at == std::string::npos) return "";
  std::string clause = text.substr(at + word.size() + 2);
  text.resize(at);
  return clause;
}

// "TEXT [block X,Y,Z] [thread X,Y,Z] [if CONDITION]"
Breakpoint point_from(std::string text) {
  text.insert(0, " ");
  std::vector<std::string> terms;
  if (const std::string condition = take_clause(text, "if"); !condition.empty()) terms.push_back(condition);
  for (const std::string word : {"thread", "block"}) {
    const std::string at = take_clause(text, word);
    if (at.empty()) continue;
    if (terms.size() == 1 && !terms.front().starts_with('$')) terms.front() = "(" + terms.front() + ")";
    terms.insert(terms.begin(), fmt::format("${} == {}", word, at.starts_with('(') ? at : "(" + at + ")"));
  }
  Breakpoint point{.text = text.substr(std::min(text.find_first_not_of(' '), text.size()))};
  set_condition(point, fmt::format("{}", fmt::join(terms, " && ")));
  return point;
}

Answer add(Debugger& debugger, Breakpoint point) {
  point.number = ++debugger.points_made;
  return BreakpointSet{&debugger.timeline.points.emplace_back(std::move(point))};
}

template <bool kTemporary>
Answer add_breakpoint(Debugger& debugger, const std::string& text) {
  Breakpoint point = point_from(text);
  const Activation here = debugger.selected_activation();
  if (point.text.empty()) point.text = std::to_string(here.line);
  const Linespec linespec = Linespec::parse(point.text, here.file, debugger.timeline.codes);
  point.text = linespec.function.empty() ? fmt::format("{}:{}", display_path(linespec.file), linespec.line)
                                         : linespec.function;
  point.what = linespec;
  point.temporary = kTemporary;
  return add(debugger, std::move(point));
}

Answer add_watchpoint(Debugger& debugger, const std::string& text) {
  Breakpoint point = point_from(text);
  Watch watch{parse_expression(point.text)};
  // An address never changes, so what is meant is the memory there.
  using Kind = Expression::Kind;
  if (const Kind kind = watch.expression.kind; kind == Kind::Number || kind == Kind::View)
    watch.expression = {Kind::Unary, "*", {watch.expression}};
  ReplayTimeline& timeline = debugger.timeline;
  if (timeline.state() != ReplayTimeline::State::Start) {
    const auto scope = debugger.scope();
    const TypedValue datum = evaluate(watch.expression, *scope);
    if (datum.type->bytes > kMostWatchedBytes || scope->bytes_of(datum).empty())
      throw CommandError("A watchpoint covers 1 to {} bytes.", kMostWatchedBytes);
    watch.type = datum.type;
    watch.address = datum.address;
    const ptx::Space space = datum.address ? space_at(*datum.address) : ptx::Space::Reg;
    if (space != ptx::Space::Global) {
      const Moment& moment = timeline.moment();
      watch.owner = {
          moment.position.launch, moment.position.block, {}, debugger.thread_scope().frame().activation};
      if (space != ptx::Space::Shared)
        watch.owner->thread = moment.warp.index() * kWarpSize + timeline.lane();
    }
  }
  point.what = std::move(watch);
  return add(debugger, std::move(point));
}

Answer add_catchpoint(Debugger& debugger, const std::string& text) {
  KindSet kinds;
  std::vector<std::string_view> names;
  for (const FindingKind kind : (KindSet::all() - KindSet::with(kOfHost)).list()) {
    names.push_back(name_of(kind));
    if (text == "all" || text == name_of(kind)) kinds.add(kind);
  }
  if (text != "all" && std::ranges::count(names, text) == 0)
    throw CommandError("Expected all, or one of {}.", fmt::join(names, ", "));
  return add(debugger, {.text = text, .what = kinds});
}

Breakpoint& point_numbered(Debugger& debugger, const std::string& word) {
  std::vector<Breakpoint>& points = debugger.timeline.points;
  unsigned number = 0;
  const auto found = parse_number(word, 1, UINT32_MAX, number)
                         ? std::ranges::find(points, number, &Breakpoint::number)
                         : points.end();
  if (found == points.end())
    throw CommandError("There is no point numbered '{}'. Try `info breakpoints`.", word);
  return *found;
}

std::vector<unsigned> numbers_in(Debugger& debugger, const std::string& text) {
  std::vector<unsigned> numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) numbers.push_back(point_numbered(debugger, word).number);
  if (text.empty())
    std::ranges::transform(debugger.timeline.points, std::back_inserter(numbers), &Breakpoint::number);
  return numbers;
}

Answer remove(Debugger& debugger, const std::string& text) {
  const std::vector<unsigned> numbers = numbers_in(debugger, text);
  std::erase_if(debugger.timeline.points,
                [&](const Breakpoint& point) { return std::ranges::count(numbers, point.number) != 0; });
  return {};
}

template <bool kEnabled>
Answer enable(Debugger& debugger, const std::string& text) {
  for (const unsigned number : numbers_in(debugger, text))
    std::ranges::find(debugger.timeline.points, number, &Breakpoint::number)->enabled = kEnabled;
  return {};
}

Answer condition(Debugger& debugger, const std::string& text) {
  const size_t space = std::min(text.find(' '), text.size());
  Breakpoint& point = point_numbered(debugger, text.substr(0, space));
  if (std::holds_alternative<KindSet>(point.what)) throw CommandError("A catchpoint takes no condition.");
  set_condition(point, text.substr(std::min(space + 1, text.size())));
  return {};
}

constexpr DebuggerCommand kBreakpointCommands[] = {
    {"break", "b", "[[FILE:]LINE|FUNCTION] [block X,Y,Z] [thread X,Y,Z] [if CONDITION]",
     "stop when a warp comes there", add_breakpoint<false>},
    {"tbreak", "", "...", "likewise, once", add_breakpoint<true>},
    {"watch", "", "EXPRESSION [if CONDITION]",
     "stop when a value changes: watch out[1234], watch arg0:f32[1234]", add_watchpoint},
    {"catch", "", "nan|inf|uninitialized|race|...|all", "stop where such a finding happens", add_catchpoint},
    {"condition", "", "N [CONDITION]", "set or clear a point's condition", condition},
    {"delete", "d", "[N...]", "remove points", remove},
    {"disable", "", "[N...]", "switch points off", enable<false>},
    {"enable", "", "[N...]", "switch points on", enable<true>},
};

}  // namespace

Commands breakpoint_commands() { return kBreakpointCommands; }

}  // namespace ptxemu::debug
