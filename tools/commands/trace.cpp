// ptxemu trace: asks questions of a trace.
#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>

#include "report/publish.h"
#include "support/text.h"
#include "tools/command.h"
#include "tools/trace/printer.h"

namespace ptxemu {
namespace {

namespace po = boost::program_options;
using namespace trace;

constexpr std::string_view kUsage = R"(Usage: ptxemu trace show FILE [OPTIONS]
       ptxemu trace find FILE nan|inf|subnormal|VALUE [OPTIONS]

`show` lists a trace's host calls and instructions, with their values and source lines.
`find` lists the instructions at which such a value is born. VALUE is a number, or bits such as 0x7fc00000.
`ptxemu run --trace FILE` records a trace.
)";

struct Request {
  std::vector<std::string> words;  // those that are no option
  Filter filter;
  uint64_t limit = UINT64_MAX;
  bool all = false;
  bool json = false;
};

struct Option {
  const char* name;
  const char* value;  // null for a switch
  const char* help;
  Problem (*apply)(Request&, const std::string&);
};

template <auto kField>
Problem narrow(Request& request, const std::string& text) {
  return parse(text, request.filter.*kField);
}

template <bool Request::*kSwitch>
Problem turn_on(Request& request, const std::string&) {
  request.*kSwitch = true;
  return {};
}

constexpr Option kOptions[] = {
    {"launch", "N[-M]", "only these launches, counted from 0", narrow<&Filter::launches>},
    {"kernel", "REGEX", "only kernels whose name has a match", narrow<&Filter::kernel>},
    {"block", "X,Y,Z", "only this block", narrow<&Filter::block>},
    {"thread", "X,Y,Z", "only this thread of each block", narrow<&Filter::thread>},
    {"line", "[FILE:]N[-M]", "only these source lines", narrow<&Filter::line>},
    {"step", "N[-M]", "only these steps", narrow<&Filter::steps>},
    {"limit", "N", "stop after N steps have been listed",
     [](Request& request, const std::string& text) { return parse(text, request.limit); }},
    {"all", nullptr, "show: also the emulator's glue; find: every appearance", turn_on<&Request::all>},
    {"json", nullptr, "print JSON", turn_on<&Request::json>},
};

po::options_description description() {
  constexpr unsigned kLineLength = 100;
  po::options_description options("Options", kLineLength);
  for (const auto& [name, value, help, apply] : kOptions) {
    if (value == nullptr) {
      options.add_options()(name, help);
    } else {
      options.add_options()(name, po::value<std::string>()->value_name(value), help);
    }
  }
  return options;
}

Error bad_usage(std::string message) { return {ErrorKind::BadInput, {}, std::move(message)}; }

Result<Request> parse_request(const std::vector<std::string>& arguments) try {
  // No short options, so that -1.5 and -inf are values; and no abbreviations.
  using namespace po::command_line_style;
  const po::options_description known = description();
  const po::parsed_options parsed = po::command_line_parser(arguments)
                                        .options(known)
                                        .style(allow_long | long_allow_adjacent | long_allow_next)
                                        .run();
  Request request;
  for (const po::option& given : parsed.options) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    const auto* option = std::ranges::find(kOptions, given.string_key, &Option::name);
    if (option == std::end(kOptions)) {
      request.words.push_back(value);
    } else if (const Problem applied = option->apply(request, value); !applied) {
      return bad_usage(fmt::format("--{}: {}", option->name, applied.error()));
    }
  }
  return request;
} catch (const po::error& error) {
  return bad_usage(error.what());
}

// Passes things to a printer until there have been enough, or nobody is reading.
class Feed final : public Visitor {
 public:
  Feed(Printer& printer, uint64_t limit) : printer_(printer), limit_(limit) {}

  bool on_event(const Event& event) override { return print(event); }
  bool on_step(const Visit& visit) override { return list(visit); }
  bool list(const auto& step) { return listed_ < limit_ && (++listed_, print(step)); }

  uint64_t listed() const { return listed_; }
  bool wants_more() const { return listed_ < limit_ && std::ferror(stdout) == 0; }

 private:
  bool print(const auto& thing) {
    printer_.print(thing);
    return wants_more();
  }

  Printer& printer_;
  const uint64_t limit_;
  uint64_t listed_ = 0;
};

Result<void> show(const Trace& trace, Request request) {
  const auto printer = request.json ? make_json_printer(trace, "events") : make_text_printer(trace, "");
  Feed feed(*printer, request.limit);
  request.filter.glue = request.all;
  if (auto walked = walk(trace, request.filter, feed); !walked) return walked;
  printer->finish(std::nullopt);
  std::fflush(stdout);
  if (feed.listed() == 0 && feed.wants_more() && trace.steps() != 0) {
    print_note(fmt::format("the options fit none of the trace's {}", count_of(trace.steps(), "step")));
  }
  return {};
}

Result<void> find(const Trace& trace, Request request) {
  const std::string& wanted = request.words.back();
  const auto target = Target::parse(wanted);
  if (!target) return target.error();
  const auto printer = request.json ? make_json_printer(trace, "matches") : make_text_printer(trace, wanted);
  Feed feed(*printer, request.limit);
  const auto tally = search(trace, std::move(request.filter), *target,
                            request.all ? Listing::All : Listing::Births, [&](const Match& match) {
                              feed.list(match);
                              if (!request.all) std::fflush(stdout);  // the next may be long in coming
                              return feed.wants_more();
                            });
  if (!tally) return tally.error();
  printer->finish(feed.wants_more() ? std::optional(*tally) : std::nullopt);
  return {};
}

struct Question {
  std::string_view name;
  std::string_view takes;
  size_t words;
  Result<void> (*answer)(const Trace&, Request);
};

constexpr Question kQuestions[] = {
    {"show", "FILE", 1, show},
    {"find", "FILE nan|inf|subnormal|VALUE", 2, find},
};

void note_ending(const Trace& trace, const std::string& path) {
  const std::string steps = count_of(trace.steps(), "step");
  if (trace.file().chunks().empty() && trace.file().ending() == Ending::CutShort) {
    print_note(fmt::format("{} holds nothing: its run did not use the device, or was cut short", path));
  } else if (trace.file().ending() == Ending::CutShort) {
    print_note(
        fmt::format("{} is cut short after {}: its run is still going, did not exit normally, or could "
                    "not write more",
                    path, steps));
  } else if (trace.file().ending() == Ending::Limit) {
    print_note(
        fmt::format("{} is cut short after {}, at its size limit; record it again with --kernel, "
                    "--launch, --block or a larger --trace-limit",
                    path, steps));
  }
}

Result<void> ask(const std::vector<std::string>& arguments) {
  const std::string name = arguments.empty() ? "" : arguments.front();
  const auto* question = std::ranges::find(kQuestions, name, &Question::name);
  if (question == std::end(kQuestions)) {
    return bad_usage(
        fmt::format("expected show or find after trace, not '{}'; see ptxemu trace --help", name));
  }
  auto request = parse_request({arguments.begin() + 1, arguments.end()});
  if (!request) return request.error();
  if (request->words.size() != question->words) {
    return bad_usage(fmt::format("expected ptxemu trace {} {} [OPTIONS]", name, question->takes));
  }
  const std::string path = request->words.front();
  const auto trace = Trace::open(path);
  if (!trace) return trace.error();

  std::signal(SIGPIPE, SIG_IGN);  // `| head` is no failure
  auto answered = question->answer(*trace, *std::move(request));
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    if (errno == EPIPE) return {};
    return Error{ErrorKind::System, {}, fmt::format("cannot write the output: {}", std::strerror(errno))};
  }
  if (answered) note_ending(*trace, path);
  return answered;
}

int run(const std::vector<std::string>& arguments) {
  if (std::ranges::count(arguments, "--help") + std::ranges::count(arguments, "-h") != 0) {
    std::ostringstream options;
    options << description();
    fmt::print("{}\n{}", kUsage, options.str());
    return 0;
  }
  const auto answered = ask(arguments);
  return answered ? 0 : complain(answered.error());
}

}  // namespace

const Command kTrace{"trace", "Show a trace, or find a value in it", run};

}  // namespace ptxemu
