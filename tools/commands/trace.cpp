// ptxemu trace: asks questions of a trace or a capture.
#include <algorithm>
#include <cerrno>
#include <csignal>

#include "replay/query/capture_trace.h"
#include "report/publish.h"
#include "support/progress.h"
#include "tools/command.h"
#include "tools/trace/printer.h"

namespace ptxemu {
namespace {

using namespace trace;

constexpr std::string_view kUsage = R"(Usage: ptxemu trace why    SOURCE [VALUE|ELEMENT] [OPTIONS]
       ptxemu trace find   SOURCE VALUE|ELEMENT [OPTIONS]
       ptxemu trace show   SOURCE [OPTIONS]
       ptxemu trace stats  SOURCE [OPTIONS]
       ptxemu trace export SOURCE [--format jsonl|csv] [OPTIONS]

why     follows one value back to the host: the first VALUE, an ELEMENT, or what --step or --line gave in --thread
find    lists the instructions at which a VALUE is born, or the reads and writes of an ELEMENT
show    lists host calls and instructions, with their values and source lines
stats   counts instructions, divergence, uncoalesced accesses, bank conflicts and float ranges
export  writes a row for each value of each thread

SOURCE   what `ptxemu run --trace FILE` or `ptxemu run --capture DIR` made
VALUE    nan, inf, subnormal, flushed, a number, or bits such as 0x7fc00000
ELEMENT  arg0:f32[1234] (of the kernel's first argument), variable:f16[7], or @0x200000000010
)";

struct TraceFlags {
  std::vector<std::string> words;  // after the source
  Filter filter;
  TextLimits limits;
  bool json = false;
  bool addresses = false;
  std::string operand;
  std::optional<TableFormat> format;
};

Options options_of(TraceFlags& flags) {
  const auto narrow = [](auto& field) {
    return [&field](const std::string& text) { return parse(text, field); };
  };
  Filter& filter = flags.filter;
  return {
      {"launch", "N[-M]", "only these launches, counted from 0", narrow(filter.launches)},
      {"child", "N[-M]", "only these of the launches that kernels made, from 1; 0 is the host's",
       narrow(filter.children)},
      {"kernel", "REGEX", "only kernels whose name has a match", narrow(filter.kernel)},
      {"block", "X,Y,Z", "only this block", narrow(filter.block)},
      {"thread", "X,Y,Z", "only this thread of each block", narrow(filter.thread)},
      {"line", "[FILE:]N[-M]", "only these source lines", narrow(filter.line)},
      {"step", "N[-M]", "only these steps", narrow(filter.steps)},
      {"limit", "N", "stop after N steps; why, stats: show about N nodes, or N rows",
       [&](const std::string& text) { return parse(text, flags.limits.limit.emplace()); }},
      switch_option("all", "leave nothing out: glue, every appearance, every operand of a NaN",
                    flags.limits.all),
      {"register", "NAME", "why: explain this operand, result or guard of the step",
       [&](const std::string& text) { return flags.operand = text, Problem(); }},
      switch_option("addresses", "why: also follow addresses and selectors", flags.addresses),
      {"format", "FORMAT", "export: jsonl (the default) or csv",
       [&](const std::string& text) {
         return choose(flags.format.emplace(), text,
                       {{"jsonl", TableFormat::JsonLines}, {"csv", TableFormat::Csv}});
       }},
      switch_option("json", "print JSON", flags.json),
  };
}

// Shows how far a query has come. One that goes back and forth starts again at each turn.
class ProgressMeter {
 public:
  explicit ProgressMeter(Trace& trace) {
    trace.on_position = [this](double position) { move_to(static_cast<int64_t>(position * kParts)); };
  }

  void wipe() { progress_->wipe(); }

 private:
  static constexpr int64_t kParts = 10'000;

  void move_to(int64_t position) {
    if (position != position_ && std::exchange(backwards_, position < position_) != backwards_) {
      progress_.emplace(backwards_ ? "going back" : "reading", kParts);
      position_ = backwards_ ? kParts : 0;
    }
    progress_->advance(std::abs(position - std::exchange(position_, position)));
  }

  std::optional<Progress> progress_{std::in_place, "reading", kParts};
  int64_t position_ = 0;
  bool backwards_ = false;
};

struct Query {
  Trace& trace;
  TraceFlags flags;
  ProgressMeter meter{trace};
  uint64_t listed = 0;

  bool wants_more() const {
    return listed < flags.limits.limit.value_or(UINT64_MAX) && std::ferror(stdout) == 0;
  }

  // These pass things to a printer, and return whether there have not been enough yet and somebody is
  // reading.
  bool print(Printer& printer, const auto& thing) {
    meter.wipe();
    printer.print(thing);
    return wants_more();
  }
  bool list(Printer& printer, const auto& step) { return wants_more() && (++listed, print(printer, step)); }

  std::unique_ptr<Printer> printer(std::string_view list) const {
    return flags.json ? make_json_printer(trace, list)
                      : make_text_printer(trace, flags.words.empty() ? "" : flags.words[0]);
  }

  void note_if_empty(bool is_empty) {
    meter.wipe();
    std::fflush(stdout);
    if (!is_empty || !wants_more() || trace.steps() == 0U) return;
    print_note(trace.steps()
                   ? fmt::format("the options fit none of the trace's {}", count_of(*trace.steps(), "step"))
                   : "the options fit none of the capture's steps");
  }
};

struct StepLister final : Visitor {
  StepLister(Query& asked, Printer& out) : query(asked), printer(out) {}

  bool on_event(const Event& event) override { return query.print(printer, event); }
  bool on_step(const Visit& visit) override { return query.list(printer, visit); }

  Query& query;
  Printer& printer;
};

void list_steps(Query& query, Printer& printer) {
  StepLister lister(query, printer);
  query.flags.filter.glue = query.flags.limits.all;
  must(walk(query.trace, query.flags.filter, lister));
  query.meter.wipe();
  printer.finish();
  query.note_if_empty(query.listed == 0);
}

void show(Query& query) { list_steps(query, *query.printer("events")); }

void export_table(Query& query) {
  const TableFormat format = query.flags.format.value_or(TableFormat::JsonLines);
  if (query.flags.json && format == TableFormat::Csv)
    throw CommandError("--json and --format csv exclude each other");
  list_steps(query, *make_table_printer(query.trace, format));
}

void find_elements(Query& query) {
  const ElementName name = must(ElementName::parse(query.flags.words[0]));
  const auto elements = must(resolve(query.trace, query.flags.filter, name, ptx::Type::B8));
  const auto printer = query.printer("matches");
  AccessTally tally;
  const auto list = [&](const auto& access) {
    tally = {tally.reads + access.reads, tally.writes + access.writes};
    return query.list(*printer, access);
  };

  must(find_accesses(query.trace, query.flags.filter, elements, {list, list}));
  query.meter.wipe();
  query.wants_more() ? printer->finish(elements, tally) : printer->finish();
}

void find(Query& query) {
  const TraceFlags& flags = query.flags;
  if (ElementName::is_one(flags.words[0])) return find_elements(query);
  const auto target = must(ValueQuery::parse(flags.words[0]));
  const auto printer = query.printer("matches");
  const Listing listing = flags.limits.all ? Listing::All : Listing::Births;
  std::set<Id> calls;
  uint64_t library_births = 0;
  must(search_libraries(query.trace, flags.filter, target, [&](const LibraryMatch& match) {
    ++library_births;
    if (calls.insert(match.event.stack).second || flags.limits.all) query.list(*printer, match);
    return query.wants_more();
  }));
  Tally tally = must(search(query.trace, flags.filter, target, listing, [&](const Match& match) {
    query.list(*printer, match);
    if (listing == Listing::Births) std::fflush(stdout);  // the next may be long in coming
    return query.wants_more();
  }));
  query.meter.wipe();
  tally.library_births = library_births;
  query.wants_more() ? printer->finish(tally) : printer->finish();
}

// An explanation without nodes says that the value does not appear.
Result<Explanation> explain(Trace& trace, const TraceFlags& flags) {
  const SliceOptions options{flags.limits.all, flags.addresses};
  if (flags.words.empty()) {
    if (flags.filter.steps == Range{} && !flags.filter.line && flags.operand.empty()) {
      throw CommandError(
          "expected something to explain: nan, an element such as arg0:f32[7], --step N or --line N");
    }
    return why_step(trace, flags.filter, flags.operand, options);
  }
  if (!flags.operand.empty())
    throw CommandError("--register goes with --step or --line, not with a value or an element");
  if (ElementName::is_one(flags.words[0])) {
    if (flags.filter.steps != Range{} || flags.filter.line || flags.filter.thread) {
      throw CommandError(
          "an element is explained as a launch left it; for one step's value, give --step and --thread "
          "alone");
    }
    return why_element(trace, flags.filter, must(ElementName::parse(flags.words[0])), options);
  }
  return why_value(trace, flags.filter, must(ValueQuery::parse(flags.words[0])), options);
}

void why(Query& query) {
  const TraceFlags& flags = query.flags;
  const auto explanation = must(explain(query.trace, flags));
  query.meter.wipe();
  if (flags.json) {
    print_json(query.trace, explanation);
  } else if (explanation.slice.nodes.empty() && !flags.words.empty()) {
    say("{} does not appear", flags.words[0]);
  } else {
    std::fputs(to_text(query.trace, explanation, flags.limits).c_str(), stdout);
  }
}

void stats(Query& query) {
  const auto kernels = must(gather_stats(query.trace, query.flags.filter));
  query.meter.wipe();
  query.flags.json ? print_json(query.trace, kernels) : print_text(query.trace, kernels, query.flags.limits);
  query.note_if_empty(kernels.empty());
}

struct Subcommand {
  std::string_view name;
  std::string_view takes;
  Range words;
  void (*answer)(Query&);
};

constexpr Subcommand kSubcommands[] = {
    {"why", "SOURCE [VALUE|ELEMENT]", {1, 2}, why},
    {"find", "SOURCE VALUE|ELEMENT", {2, 2}, find},
    {"show", "SOURCE", {1, 1}, show},
    {"stats", "SOURCE", {1, 1}, stats},
    {"export", "SOURCE", {1, 1}, export_table},
};

void note_ending(const Trace& trace, const std::string& path) {
  if (trace.ending() == Ending::Complete) return;
  const std::string cut = fmt::format("{} is cut short{}", path,
                                      trace.steps() ? " after " + count_of(*trace.steps(), "step") : "");
  if (trace.ending() == Ending::Limit) {
    print_note(
        cut +
        ", at its size limit; record it again with --kernel, --launch, --block or a larger --trace-limit");
  } else {
    print_note(cut + ": its run is still going, did not exit normally, or could not write more");
  }
}

// "nan does not appear" would be a false all-clear, if there is nothing for it to appear in.
void require_a_launch(Trace& trace, const Filter& filter, const std::string& path, bool lists_host_calls) {
  if (trace.pages() == 0)
    throw CommandError("{} holds nothing: its run did not use the device, or was cut short", path);
  bool any_ran = false;
  bool any_recorded = false;
  bool any_selected = false;
  must(each_event(trace, [&](const Event& event) {
    const auto* launch = std::get_if<trace::Launch>(&event.what);
    any_ran |= launch != nullptr;
    if (launch == nullptr || !launch->program) return true;
    any_recorded = true;
    const bool has_block = !filter.block || launch->only_block.value_or(*filter.block) == *filter.block;
    any_selected = has_block && filter.selects(trace, *launch);
    return !any_selected;
  }));
  if (any_selected || (lists_host_calls && !any_ran && !filter.leaves_out_grids())) return;
  note_ending(trace, path);
  if (any_recorded) throw CommandError("the options fit none of the launches in {}", path);
  throw CommandError("{} holds no launch{}", path,
                     any_ran ? ": none matched the --kernel, --launch or --block of its run" : "");
}

int run(const Words& arguments) {
  TraceFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const std::string name = arguments.empty() ? "" : arguments.front();
  const auto* subcommand = std::ranges::find(kSubcommands, name, &Subcommand::name);
  if (subcommand == std::end(kSubcommands)) {
    throw CommandError(
        "expected why, find, show, stats or export after trace, not '{}'; see ptxemu trace --help", name);
  }
  const auto words = must(parse_options(options, {arguments.begin() + 1, arguments.end()}));
  if (!subcommand->words.has(words.size()))
    throw CommandError("expected ptxemu trace {} {} [OPTIONS]", name, subcommand->takes);
  if (name != "why" && (flags.addresses || !flags.operand.empty()))
    throw CommandError("--register and --addresses are options of why");
  if (name != "export" && flags.format) throw CommandError("--format is an option of export");
  flags.words = {words.begin() + 1, words.end()};
  const auto trace = must(open_trace(words.front()));
  require_a_launch(*trace, flags.filter, words.front(), name == "show");

  std::signal(SIGPIPE, SIG_IGN);  // `| head` is no failure
  Query query{*trace, flags};
  subcommand->answer(query);
  query.meter.wipe();
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) {
    note_ending(*trace, words.front());
  } else if (errno == EPIPE) {
    std::clearerr(stdout);
  }
  return 0;
}

}  // namespace

const Command kTrace{"trace", "Ask a trace or a capture why a value is what it is, and more", run};

}  // namespace ptxemu
