// ptxemu trace: asks questions of a trace or a capture.
#include <algorithm>
#include <cerrno>
#include <csignal>

#include "replay/query/capture_trace.h"
#include "report/publish.h"
#include "support/options.h"
#include "support/progress.h"
#include "tools/command.h"
#include "tools/trace/export.h"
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

struct Request {
  std::vector<std::string> words;  // after the source
  Filter filter;
  Brevity brevity;
  bool json = false;
  bool addresses = false;
  std::string operand;
  std::optional<TableFormat> format;
};

Options options_of(Request& request) {
  const auto narrow = [](auto& field) {
    return [&field](const std::string& text) { return parse(text, field); };
  };
  Filter& filter = request.filter;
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
       [&](const std::string& text) { return parse(text, request.brevity.limit.emplace()); }},
      switch_option("all", "leave nothing out: glue, every appearance, every operand of a NaN",
                    request.brevity.all),
      {"register", "NAME", "why: explain this operand, result or guard of the step",
       [&](const std::string& text) {
         request.operand = text;
         return Problem();
       }},
      switch_option("addresses", "why: also follow addresses and selectors", request.addresses),
      {"format", "FORMAT", "export: jsonl (the default) or csv",
       [&](const std::string& text) {
         return choose(request.format.emplace(), text,
                       {{"jsonl", TableFormat::JsonLines}, {"csv", TableFormat::Csv}});
       }},
      switch_option("json", "print JSON", request.json),
  };
}

// Shows how far a query has come. One that goes back and forth starts again at each turn.
class Meter {
 public:
  explicit Meter(Trace& trace) {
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

struct Inquiry {
  Trace& trace;
  Request request;
  Meter meter{trace};
  uint64_t listed = 0;

  bool wants_more() const {
    return listed < request.brevity.limit.value_or(UINT64_MAX) && std::ferror(stdout) == 0;
  }

  // These pass things to a printer, and return whether there have not been enough yet and somebody is
  // reading.
  bool print(auto& printer, const auto& thing) {
    meter.wipe();
    printer.print(thing);
    return wants_more();
  }
  bool list(auto& printer, const auto& step) { return wants_more() && (++listed, print(printer, step)); }

  std::unique_ptr<Printer> printer(std::string_view list) const {
    return request.json ? make_json_printer(trace, list)
                        : make_text_printer(trace, request.words.empty() ? "" : request.words[0]);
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

template <class Out>
class Feed final : public Visitor {
 public:
  Feed(Inquiry& inquiry, Out& out) : inquiry_(inquiry), out_(out) {}

  bool on_event([[maybe_unused]] const Event& event) override {
    if constexpr (std::is_same_v<Out, Printer>) return inquiry_.print(out_, event);
    return true;
  }
  bool on_step(const Visit& visit) override { return inquiry_.list(out_, visit); }

 private:
  Inquiry& inquiry_;
  Out& out_;
};

template <class Out>
Result<void> list_steps(Inquiry& inquiry, Out& out) {
  Feed feed(inquiry, out);
  inquiry.request.filter.glue = inquiry.request.brevity.all;
  return walk(inquiry.trace, inquiry.request.filter, feed);
}

Result<void> show(Inquiry& inquiry) {
  const auto printer = inquiry.printer("events");
  if (auto listed = list_steps(inquiry, *printer); !listed) return listed;
  inquiry.meter.wipe();
  printer->finish();
  inquiry.note_if_empty(inquiry.listed == 0);
  return {};
}

Result<void> export_table(Inquiry& inquiry) {
  const TableFormat format = inquiry.request.format.value_or(TableFormat::JsonLines);
  if (inquiry.request.json && format == TableFormat::Csv)
    return bad_usage("--json and --format csv exclude each other");
  if (auto listed = list_steps(inquiry, *make_exporter(inquiry.trace, format)); !listed) return listed;
  inquiry.note_if_empty(inquiry.listed == 0);
  return {};
}

Result<void> find_elements(Inquiry& inquiry) {
  const auto name = ElementName::parse(inquiry.request.words[0]);
  if (!name) return name.error();
  const auto elements = resolve(inquiry.trace, inquiry.request.filter, *name, ptx::Type::B8);
  if (!elements) return elements.error();
  const auto printer = inquiry.printer("matches");
  UseTally tally;
  const auto list = [&](const auto& use) {
    tally = {tally.reads + use.reads, tally.writes + use.writes};
    return inquiry.list(*printer, use);
  };
  const UseListener listener{list, [&](const Event& event, bool reads, bool writes) {
                               return list(CallUse{event, reads, writes});
                             }};
  if (auto found = find_uses(inquiry.trace, inquiry.request.filter, *elements, listener); !found)
    return found;
  inquiry.meter.wipe();
  inquiry.wants_more() ? printer->finish(*elements, tally) : printer->finish();
  return {};
}

Result<void> find(Inquiry& inquiry) {
  const Request& request = inquiry.request;
  if (ElementName::is_one(request.words[0])) return find_elements(inquiry);
  const auto target = Target::parse(request.words[0]);
  if (!target) return target.error();
  const auto printer = inquiry.printer("matches");
  const Listing listing = request.brevity.all ? Listing::All : Listing::Births;
  const auto tally = search(inquiry.trace, request.filter, *target, listing, [&](const Match& match) {
    inquiry.list(*printer, match);
    if (listing == Listing::Births) std::fflush(stdout);  // the next may be long in coming
    return inquiry.wants_more();
  });
  if (!tally) return tally.error();
  inquiry.meter.wipe();
  inquiry.wants_more() ? printer->finish(*tally) : printer->finish();
  return {};
}

// An explanation without nodes says that the value does not appear.
Result<Explanation> explain(Trace& trace, const Request& request) {
  const SliceOptions options{request.brevity.all, request.addresses};
  if (request.words.empty()) {
    if (request.filter.steps == Range{} && !request.filter.line && request.operand.empty()) {
      return bad_usage(
          "expected something to explain: nan, an element such as arg0:f32[7], --step N or --line N");
    }
    return why_step(trace, request.filter, request.operand, options);
  }
  if (!request.operand.empty())
    return bad_usage("--register goes with --step or --line, not with a value or an element");
  if (ElementName::is_one(request.words[0])) {
    if (request.filter.steps != Range{} || request.filter.line || request.filter.thread) {
      return bad_usage(
          "an element is explained as a launch left it; for one step's value, give --step and --thread "
          "alone");
    }
    const auto name = ElementName::parse(request.words[0]);
    return name ? why_element(trace, request.filter, *name, options) : name.error();
  }
  const auto target = Target::parse(request.words[0]);
  return target ? why_value(trace, request.filter, *target, options) : target.error();
}

Result<void> why(Inquiry& inquiry) {
  const Request& request = inquiry.request;
  const auto explanation = explain(inquiry.trace, request);
  if (!explanation) return explanation.error();
  inquiry.meter.wipe();
  if (request.json) {
    print_json(inquiry.trace, *explanation);
  } else if (explanation->slice.nodes.empty() && !request.words.empty()) {
    say("{} does not appear", request.words[0]);
  } else {
    print_text(inquiry.trace, *explanation, request.brevity);
  }
  return {};
}

Result<void> stats(Inquiry& inquiry) {
  const auto kernels = gather_stats(inquiry.trace, inquiry.request.filter);
  if (!kernels) return kernels.error();
  inquiry.meter.wipe();
  inquiry.request.json ? print_json(inquiry.trace, *kernels)
                       : print_text(inquiry.trace, *kernels, inquiry.request.brevity);
  inquiry.note_if_empty(kernels->empty());
  return {};
}

struct Question {
  std::string_view name;
  std::string_view takes;
  Range words;
  Result<void> (*answer)(Inquiry&);
};

constexpr Question kQuestions[] = {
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
Result<void> require_a_launch(Trace& trace, const Filter& filter, const std::string& path,
                              bool lists_host_calls) {
  if (trace.pages() == 0)
    return bad_usage(path + " holds nothing: its run did not use the device, or was cut short");
  bool any_ran = false;
  bool any_recorded = false;
  bool any_selected = false;
  auto looked = each_event(trace, [&](const Event& event) {
    const auto* launch = std::get_if<trace::Launch>(&event.what);
    any_ran |= launch != nullptr;
    if (launch == nullptr || !launch->program) return true;
    any_recorded = true;
    const bool has_block = !filter.block || launch->only_block.value_or(*filter.block) == *filter.block;
    any_selected = has_block && filter.selects(trace, *launch);
    return !any_selected;
  });
  if (!looked || any_selected || (lists_host_calls && !any_ran && !filter.leaves_out_grids())) return looked;
  note_ending(trace, path);
  if (any_recorded) return bad_usage("the options fit none of the launches in " + path);
  return bad_usage(path + " holds no launch" +
                   (any_ran ? ": none matched the --kernel, --launch or --block of its run" : ""));
}

Result<void> ask(const std::vector<std::string>& arguments, const Options& options, Request& request) {
  const std::string name = arguments.empty() ? "" : arguments.front();
  const auto* question = std::ranges::find(kQuestions, name, &Question::name);
  if (question == std::end(kQuestions)) {
    return bad_usage(fmt::format(
        "expected why, find, show, stats or export after trace, not '{}'; see ptxemu trace --help", name));
  }
  const auto words = parse_options(options, {arguments.begin() + 1, arguments.end()});
  if (!words) return words.error();
  if (!question->words.has(words->size()))
    return bad_usage(fmt::format("expected ptxemu trace {} {} [OPTIONS]", name, question->takes));
  if (name != "why" && (request.addresses || !request.operand.empty()))
    return bad_usage("--register and --addresses are options of why");
  if (name != "export" && request.format) return bad_usage("--format is an option of export");
  request.words = {words->begin() + 1, words->end()};
  const auto trace = open_trace(words->front());
  if (!trace) return trace.error();
  if (auto any = require_a_launch(**trace, request.filter, words->front(), name == "show"); !any) return any;

  std::signal(SIGPIPE, SIG_IGN);  // `| head` is no failure
  Inquiry inquiry{**trace, request};
  auto answered = question->answer(inquiry);
  inquiry.meter.wipe();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    if (errno == EPIPE) std::clearerr(stdout);
    return {};
  }
  if (answered) note_ending(**trace, words->front());
  return answered;
}

int run(const std::vector<std::string>& arguments) {
  Request request;
  const Options options = options_of(request);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto answered = ask(arguments, options, request);
  return answered ? 0 : complain(answered.error());
}

}  // namespace

const Command kTrace{"trace", "Ask a trace or a capture why a value is what it is, and more", run};

}  // namespace ptxemu
