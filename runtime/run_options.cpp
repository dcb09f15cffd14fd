#include "runtime/run_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace ptxemu {
namespace {

namespace po = boost::program_options;

using Problem = Result<void, std::string>;

constexpr unsigned kMaxThreads = 1024;
constexpr const char* kPreparedTraceVariable = "PTXEMU_PREPARED_TRACE";

template <class T>
Problem choose(T& out, const std::string& value,
               std::initializer_list<std::pair<std::string_view, T>> choices) {
  std::string names;
  for (const auto& [name, choice] : choices) {
    if (name == value) {
      out = choice;
      return {};
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  return fmt::format("expected one of {}, not '{}'", names, value);
}

template <class T>
Problem number(T& out, const std::string& value, T least, T most) {
  const char* end = value.data() + value.size();
  const auto parsed = std::from_chars(value.data(), end, out);
  if (parsed.ec == std::errc{} && parsed.ptr == end && out >= least && out <= most) return {};
  return fmt::format("expected a number from {} to {}, not '{}'", least, most, value);
}

bool is_default(FindingKind kind) {
  return kind != FindingKind::Race && kind != FindingKind::StreamOrder && kind != FindingKind::Leak;
}

Problem add_checks(KindSet& checks, const std::string& name) {
  bool known = name == "none";
  std::string names = "none, default, all";
  for (size_t i = 0; i < kFindingKinds; ++i) {
    const auto kind = static_cast<FindingKind>(i);
    names += fmt::format(", {}", name_of(kind));
    if (name == name_of(kind) || name == "all" || (name == "default" && is_default(kind))) {
      checks.add(kind);
      known = true;
    }
  }
  if (!known) return fmt::format("expected some of {}, not '{}'", names, name);
  return {};
}

Problem set_checks(RunOptions& options, const std::string& list) {
  KindSet checks;
  // A run that we could not finish, for want of an instruction or in a deadlock, must never look clean.
  checks.add(FindingKind::Unsupported);
  checks.add(FindingKind::Barrier);
  std::istringstream names(list + ",");
  for (std::string name; std::getline(names, name, ',');) {
    if (auto added = add_checks(checks, name); !added) return added;
  }
  options.checks = checks;
  options.emulator.track_non_finite = checks.has(FindingKind::Nan) || checks.has(FindingKind::Inf);
  options.emulator.track_unwritten = checks.has(FindingKind::Uninitialized);
  return {};
}

Problem set_engine(RunOptions&, const std::string& value) {
  if (value == "jit") return std::string("this version has no JIT; use auto or interpreter");
  bool interpret = false;
  return choose(interpret, value, {{"auto", true}, {"interpreter", true}});
}

Problem set_trace_limit(RunOptions& options, const std::string& value) {
  if (auto parsed = trace::parse_size(value, options.trace.limit_bytes); !parsed) return parsed;
  if (options.trace.limit_bytes >= trace::kLeastLimitBytes) return {};
  return fmt::format("expected at least {}, not '{}'", trace::size_text(trace::kLeastLimitBytes), value);
}

template <auto kField>
Problem narrow_trace(RunOptions& options, const std::string& value) {
  return trace::parse(value, options.trace.selection.*kField);
}

struct Option {
  const char* name;
  std::string_view value;  // a FILE is made absolute
  const char* help;
  Problem (*apply)(RunOptions&, const std::string&);
};

constexpr Option kOptions[] = {
    {"check", "KINDS", "none, default, all, or a list such as nan,leak", set_checks},
    {"report", "FILE", "also write the findings to a .json or .sarif file",
     [](RunOptions& options, const std::string& path) -> Problem {
       options.report.files.push_back(path);
       return {};
     }},
    {"trace", "FILE", "record every instruction, for `ptxemu trace`",
     [](RunOptions& options, const std::string& path) -> Problem {
       options.trace.path = path;
       return {};
     }},
    {"trace-limit", "SIZE", "stop the trace at this size, such as 500M or 20G (1G)", set_trace_limit},
    {"kernel", "REGEX", "trace only kernels whose name has a match", narrow_trace<&trace::Selection::kernel>},
    {"launch", "N[-M]", "trace only these launches, counted from 0",
     narrow_trace<&trace::Selection::launches>},
    {"block", "X,Y,Z", "trace only this block of each launch", narrow_trace<&trace::Selection::block>},
    {"suppress", "FILE", "leave out the known findings that FILE lists",
     [](RunOptions& options, const std::string& path) -> Problem {
       options.report.suppression_files.push_back(path);
       return {};
     }},
    {"error-exitcode", "N", "the status if the program gives 0 but an error was found (1)",
     [](RunOptions& options, const std::string& value) {
       return number(options.report.error_exit_code, value, 0, 255);
     }},
    {"color", "WHEN", "auto, always or never",
     [](RunOptions& options, const std::string& value) {
       using enum ColorChoice;
       return choose(options.report.color, value, {{"auto", Auto}, {"always", Always}, {"never", Never}});
     }},
    {"fill", "VALUE", "what unwritten memory holds: zero, nan or random (zero)",
     [](RunOptions& options, const std::string& value) {
       using enum Fill;
       return choose(options.emulator.fill, value, {{"zero", Zero}, {"nan", Nan}, {"random", Random}});
     }},
    {"fusion", "MODE", "fuse multiplies and adds: auto (as ptxas would), on or off",
     [](RunOptions& options, const std::string& value) {
       using enum Fusion;
       return choose(options.emulator.fusion, value, {{"auto", Auto}, {"on", On}, {"off", Off}});
     }},
    {"threads", "N", "how many host threads run blocks (one for each core)",
     [](RunOptions& options, const std::string& value) {
       return number(options.emulator.threads, value, 1U, kMaxThreads);
     }},
    {"schedule-seed", "N", "run lanes, warps, blocks and streams in another legal order (0)",
     [](RunOptions& options, const std::string& value) {
       return number<uint64_t>(options.emulator.schedule_seed, value, 0, UINT64_MAX);
     }},
    {"engine", "NAME", "auto or interpreter", set_engine},
};

po::options_description description() {
  constexpr unsigned kLineLength = 100;
  po::options_description options("Options", kLineLength);
  for (const Option& option : kOptions) {
    options.add_options()(option.name, po::value<std::string>()->value_name(std::string(option.value)),
                          option.help);
  }
  return options;
}

std::string escaped(std::string_view word) {
  std::string text;
  for (const char c : word) {
    if (std::string_view(" \t\\'\"").find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return text;
}

Error bad_usage(std::string message) { return {ErrorKind::BadInput, {}, std::move(message)}; }

}  // namespace

Result<RunOptions> parse_run_options(const std::vector<std::string>& words) try {
  // No abbreviations: each would have to be kept for ever.
  constexpr int kStyle = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  const po::options_description known = description();
  const po::parsed_options parsed = po::command_line_parser(words).options(known).style(kStyle).run();

  RunOptions options;
  static_cast<void>(set_checks(options, "default"));
  for (const po::option& given : parsed.options) {
    const auto* option = std::ranges::find(kOptions, given.string_key, &Option::name);
    std::string value = given.value.at(0);
    if (option == std::end(kOptions)) return bad_usage(fmt::format("expected an option, not '{}'", value));
    if (option->value == "FILE") value = std::filesystem::absolute(value);
    if (const Problem applied = option->apply(options, value); !applied) {
      return bad_usage(fmt::format("--{}: {}", option->name, applied.error()));
    }
    options.text += fmt::format("{}--{}={}", options.text.empty() ? "" : " ", option->name, escaped(value));
  }
  if (options.trace.path.empty() && options.trace.selection.narrows()) {
    return bad_usage("--kernel, --launch and --block narrow a trace, so they need --trace FILE");
  }
  // Only then are the math library's answers recognised, and a trace must not depend on the checks.
  if (!options.trace.path.empty()) options.emulator.track_non_finite = true;
  return options;
} catch (const std::exception& error) {
  return bad_usage(error.what());
}

Result<RunOptions> parse_run_options_text(const std::string& text) try {
  return parse_run_options(po::split_unix(text));
} catch (const std::exception& error) {
  return bad_usage(error.what());
}

Result<void> prepare_trace(const RunOptions& options) {
  if (options.trace.path.empty()) return {};
  setenv(kPreparedTraceVariable, options.trace.path.c_str(), 1);
  return trace::prepare_trace(options.trace);
}

bool trace_is_prepared(const RunOptions& options) {
  const char* prepared = std::getenv(kPreparedTraceVariable);
  return prepared != nullptr && prepared == options.trace.path;
}

std::string run_options_help() {
  std::ostringstream text;
  text << description();
  return text.str();
}

}  // namespace ptxemu
