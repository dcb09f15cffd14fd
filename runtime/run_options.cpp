#include "runtime/run_options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options/parsers.hpp>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <sstream>

namespace ptxemu {
namespace {

constexpr unsigned kMaxThreads = 1024;
constexpr double kMostSeconds = 1e8;
constexpr const char* kPreparedVariable = "PTXEMU_PREPARED";

void choose_tracking(RunOptions& options) {
  options.emulator.track_non_finite = options.emulator.track_unwritten = false;
  options.track_what_is_needed();
}

Problem set_checks(RunOptions& options, const std::string& list) {
  // A run that we could not finish, for want of an instruction, must never look clean.
  KindSet named{FindingKind::Unsupported};
  KindSet groups;
  std::istringstream names(list + ",");
  for (std::string name; std::getline(names, name, ',');) {
    if (const std::optional<FindingKind> kind = finding_kind_named(name)) {
      named.add(*kind);
    } else if (name == "all") {
      groups = KindSet::all();
    } else if (name == "default") {
      groups = groups | (KindSet::all() - KindSet::with(kOptIn));
    } else if (name == "fast") {
      groups = groups | (KindSet::all() - KindSet::with(kOptIn) - KindSet::with(kOfOrder));
    } else if (name != "none") {
      return fmt::format("expected some of none, fast, default, all, {}, not '{}'",
                         fmt::join(KindSet::all().names(), ", "), name);
    }
  }
  options.checks = named | groups;
  options.reports_every_leak = named.has(FindingKind::Leak);
  return {};
}

Problem set_engine(RunOptions& options, const std::string& value) {
  return choose(options.emulator.engine, value,
                {{"auto", Engine::Auto}, {"interpreter", Engine::Interpreter}, {"jit", Engine::Jit}});
}

Problem set_gpu(RunOptions& options, const std::string& value) {
  std::vector<std::string_view> keys;
  for (const GpuModel* gpu : all_gpus()) keys.emplace_back(gpu->key);
  const GpuModel* named = gpu_named(value);
  if (named == nullptr) return fmt::format("expected one of {}, not '{}'", fmt::join(keys, ", "), value);
  options.emulator.gpu = named;
  return {};
}

Problem set_timeout(RunOptions& options, const std::string& value) {
  double seconds = 0;
  const char* end = value.data() + value.size();
  const bool fits =
      std::from_chars(value.data(), end, seconds).ptr == end && seconds > 0 && seconds <= kMostSeconds;
  if (!fits) return fmt::format("expected seconds, such as 30 or 0.5, not '{}'", value);
  options.emulator.timeout = Seconds(seconds);
  return {};
}

Problem set_trace_limit(RunOptions& options, const std::string& value) {
  if (auto parsed = trace::parse_size(value, options.trace.limit_bytes); !parsed) return parsed;
  if (options.trace.limit_bytes >= trace::kLeastLimitBytes) return {};
  return fmt::format("expected at least {}, not '{}'", trace::size_text(trace::kLeastLimitBytes), value);
}

Problem add_override(RunOptions& options, const std::string& value) {
  Problem added = options.overrides.add(value);
  options.emulator.rewrite = options.overrides;
  return added;
}

template <auto kField>
Problem narrow(RunOptions& options, const std::string& value) {
  return trace::parse(value, options.trace.selection.*kField);
}

struct Row {
  const char* name;
  std::string_view value;  // empty for a switch; a FILE or DIR is made absolute
  const char* help;
  Problem (*apply)(RunOptions&, const std::string&);
};

constexpr Row kRows[] = {
    {"check", "KINDS", "none, fast, default, all, or a list such as nan,leak", set_checks},
    {"gpu", "NAME", "which GPU to be: h100, a100, l40s, b200 or rtx5090", set_gpu},
    {"report", "FILE", "also write the findings to a .json, .sarif or .html file",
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
    {"capture", "DIR", "save each launch's inputs and results, for `ptxemu replay` and others",
     [](RunOptions& options, const std::string& path) -> Problem {
       options.capture = path.substr(0, std::max<size_t>(path.find_last_not_of('/') + 1, 1));
       return {};
     }},
    {"kernel", "REGEX", "trace, capture or replay only kernels whose name has a match",
     narrow<&trace::Selection::kernel>},
    {"launch", "N[-M]", "likewise only these launches, counted from 0", narrow<&trace::Selection::launches>},
    {"block", "X,Y,Z", "trace or replay only this block of each launch", narrow<&trace::Selection::block>},
    {"suppress", "FILE", "leave out the known findings that FILE lists",
     [](RunOptions& options, const std::string& path) -> Problem {
       options.report.suppression_files.push_back(path);
       return {};
     }},
    {"library-path", "PATTERN", "place findings in such files at the line of yours that calls them",
     [](RunOptions&, const std::string& pattern) -> Problem {
       add_library_path(pattern);
       return {};
     }},
    {"dropped-nans", "", "also warn of NaNs that are born and come to nothing",
     [](RunOptions& options, const std::string&) -> Problem {
       options.report.lists_dropped_nans = true;
       return {};
     }},
    {"error-exitcode", "N", "the status if the program gives 0 but an error was found (1)",
     [](RunOptions& options, const std::string& value) {
       return parse_number(value, 0, 255, options.report.error_exit_code);
     }},
    {"timeout", "SECONDS", "stop a launch that runs longer, and say where its threads are", set_timeout},
    {"color", "WHEN", "auto, always or never",
     [](RunOptions& options, const std::string& value) {
       using enum ColorChoice;
       return choose(options.report.color, value, {{"auto", Auto}, {"always", Always}, {"never", Never}});
     }},
    {"quiet", "", "leave out the closing line",
     [](RunOptions& options, const std::string&) -> Problem {
       options.report.quiet = true;
       return {};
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
    {"override", "PLACE=CHANGES", "change float instructions, as in kernel.cu:12=no-ftz,exact,pow,unfuse,rz",
     add_override},
    {"threads", "N", "how many host threads run blocks (one for each core)",
     [](RunOptions& options, const std::string& value) {
       return parse_number(value, 1, kMaxThreads, options.emulator.threads);
     }},
    {"schedule-seed", "N", "run lanes, warps, blocks and streams in another legal order (0)",
     [](RunOptions& options, const std::string& value) {
       return parse_number(value, 0, UINT64_MAX, options.emulator.schedule_seed);
     }},
    {"on", "MACHINE", "emulator, or device: a real GPU, to capture from or to look for NaN on",
     [](RunOptions& options, const std::string& value) {
       return choose(options.on_device, value, {{"emulator", false}, {"device", true}});
     }},
    {"engine", "NAME", "auto, interpreter or jit; none changes a result", set_engine},
};

std::string escaped(std::string_view word) {
  std::string text;
  for (const char c : word) {
    if (std::string_view(" \t\\'\"").find(c) != std::string_view::npos) text += '\\';
    text += c;
  }
  return text;
}

std::string recordings_of(const RunOptions& options) { return options.trace.path + "\n" + options.capture; }

}  // namespace

RunOptions::RunOptions() {
  static_cast<void>(set_checks(*this, "default"));
  choose_tracking(*this);
}

Options run_options(RunOptions& options) {
  Options table;
  for (const Row& row : kRows) {
    table.push_back(
        {row.name, std::string(row.value), row.help, [&options, &row](std::string value) -> Problem {
           if (row.value == "FILE" || row.value == "DIR") {
             if (value.empty()) return std::string("expected a path");
             value = std::filesystem::absolute(value);
           }
           options.text += fmt::format("{}--{}{}{}", options.text.empty() ? "" : " ", row.name,
                                       row.value.empty() ? "" : "=", escaped(value));
           options.given[row.name] = value;
           Problem applied = row.apply(options, value);
           choose_tracking(options);
           return applied;
         }});
  }
  return table;
}

Result<RunOptions> parse_run_options(const std::vector<std::string>& words) {
  RunOptions options;
  const auto others = parse_options(run_options(options), words);
  if (!others) return others.error();
  if (!others->empty()) return bad_usage(fmt::format("expected an option, not '{}'", others->front()));
  // `run` makes a capture of its own for the pictures of an HTML report.
  const auto is_page = [](const std::string& path) { return path.ends_with(".html"); };
  const bool is_recorded = !options.trace.path.empty() || !options.capture.empty() ||
                           (!options.on_device && std::ranges::any_of(options.report.files, is_page));
  if (!is_recorded && options.trace.selection.narrows()) {
    return bad_usage(
        "--kernel, --launch and --block narrow a recording, so they need --trace FILE, --capture DIR or an "
        "HTML --report");
  }
  return options;
}

Result<RunOptions> parse_run_options_text(const std::string& text) try {
  return parse_run_options(boost::program_options::split_unix(text));
} catch (const std::exception& error) {
  return bad_usage(error.what());
}

Result<void> prepare_recordings(const RunOptions& options) {
  if (options.trace.path.empty() && options.capture.empty()) return {};
  setenv(kPreparedVariable, recordings_of(options).c_str(), 1);
  if (!options.capture.empty()) {
    if (auto ready = capture::prepare_folder(options.capture); !ready) return ready;
  }
  return options.trace.path.empty() ? Result<void>() : trace::prepare_trace(options.trace);
}

bool recordings_are_prepared(const RunOptions& options) {
  const char* prepared = std::getenv(kPreparedVariable);
  return prepared != nullptr && prepared == recordings_of(options);
}

void note_unused_overrides(const RunOptions& options) {
  for (const std::string& text : options.overrides.unused()) {
    print_note(fmt::format("--override {} changed no instruction; source lines need -lineinfo", text));
  }
}

}  // namespace ptxemu
