// ptxemu bisect: finds the float modifiers that stand between a capture and a goal.
#include <fmt/core.h>

#include "support/progress.h"
#include "tools/bisect/printing.h"
#include "tools/command.h"
#include "tools/offline/chosen_launches.h"
#include "tools/offline/npy.h"

namespace ptxemu {
namespace {

using namespace bisect;

constexpr std::string_view kUsage =
    R"(Usage: ptxemu bisect CAPTURE --until finite|match:REFERENCE.npy [OPTIONS]

Drops .ftz, makes .approx exact, unfuses fma, mends a fast powf and changes rounding, an instruction at a time, and
finds a smallest set of such changes that reaches the goal. Exits with 0 if there is one, and with 1 if no modifier
is to blame.
)";
constexpr std::string_view kMatch = "match:";

struct BisectFlags {
  RunOptions run;
  std::string until;
  std::string buffer;
  uint64_t ulps = 0;
  bool json = false;
};

Options options_of(BisectFlags& flags) {
  Options options = {
      {"until", "GOAL", "finite: no NaN or infinity is born; match:FILE.npy: a buffer equals the array",
       [&](const std::string& text) {
         flags.until = text;
         return text == "finite" || text.starts_with(kMatch)
                    ? Problem()
                    : fmt::format("expected finite or match:FILE.npy, not '{}'", text);
       }},
      {"buffer", "WHICH",
       "match: argN of the last launch, or an address (the one of that size that it changed)",
       [&](const std::string& text) { return flags.buffer = text, Problem(); }},
      {"ulp", "N", "match: let floats differ by this many units in the last place (0)",
       [&](const std::string& text) { return parse_number(text, 0, UINT64_MAX, flags.ulps); }},
      switch_option("json", "print JSON", flags.json)};
  add_options(options, run_options(flags.run),
              {"kernel", "launch", "gpu", "fill", "fusion", "override", "threads", "engine"});
  return options;
}

std::unique_ptr<Goal> goal_of(const BisectFlags& flags, const ChosenLaunches& launches,
                              const EmulatorOptions& options) {
  if (flags.until == "finite") return make_finite_goal(launches);
  auto array = must(read_npy(flags.until.substr(kMatch.size())));
  return make_match_goal(launches, options, {array.type(), std::move(array.data)}, flags.buffer, flags.ulps);
}

int bisect_capture(const std::string& folder, BisectFlags& flags) {
  const auto chosen = choose_launches(folder, flags.run);
  const ChosenLaunches& launches = *chosen;
  note_library_calls(launches.capture);
  EmulatorOptions options = flags.run.emulator;
  options.track_unwritten = false;
  options.track_non_finite = flags.until == "finite";
  const auto goal = goal_of(flags, launches, options);
  std::optional<Progress> progress(std::in_place, "bisecting: run", 0);
  const auto answer = bisect::bisect(launches, options, *goal, [&] { progress->advance(); });
  progress.reset();

  const SourceLines sources(flags.run.report.sources);
  fmt::print("{}", flags.json ? to_json(answer, flags.until, sources)
                              : to_text(answer, flags.until, folder, sources));
  return answer.shortfall.empty() || !answer.blamed.empty() ? 0 : 1;
}

int run(const Words& arguments) {
  BisectFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto words = must(parse_options(options, arguments));
  if (words.size() != 1 || flags.until.empty())
    throw CommandError("expected ptxemu bisect CAPTURE --until finite|match:REFERENCE.npy");
  return bisect_capture(words.front(), flags);
}

}  // namespace

const Command kBisect{"bisect", "Find the float modifiers that change a captured result", run};

}  // namespace ptxemu
