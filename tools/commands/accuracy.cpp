// ptxemu accuracy: finds the lines that make a finite result wrong.
#include <fmt/core.h>

#include <charconv>

#include "report/report_file.h"
#include "tools/accuracy/printing.h"
#include "tools/command.h"
#include "tools/offline/chosen_launches.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = R"(Usage: ptxemu accuracy CAPTURE [OPTIONS]

Replays a capture with a wider shadow beside each float. Gives each output's mean relative error, and ranks the
source lines that caused it. Exits with 1 if --tolerance is given and an output or a line exceeds it.
)";

struct AccuracyFlags {
  RunOptions run;
  accuracy::AccuracyOptions asked;
  bool json = false;
};

Problem parse_tolerance(const std::string& text, std::optional<double>& tolerance) {
  double number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, number).ptr != end || !(number > 0 && number < 1))
    return fmt::format("expected a relative error above 0 and below 1, such as 1e-5, not '{}'", text);
  tolerance = number;
  return {};
}

Options options_of(AccuracyFlags& flags) {
  Options options = {
      {"tolerance", "ERROR", "the mean relative error that matters (by the output's type: 1e-5 for f32)",
       [&](const std::string& text) { return parse_tolerance(text, flags.asked.tolerance); }},
      switch_option("every-block", "follow all blocks of a long run, and not a sample",
                    flags.asked.every_block),
      {"report", "FILE.html", "also write a page, with maps of the errors",
       [&](const std::string& path) {
         flags.run.report.files.push_back(path);
         return path.ends_with(".html")
                    ? Problem()
                    : fmt::format("expected an .html file, not '{}'; --json prints JSON", path);
       }},
      switch_option("json", "print JSON", flags.json)};
  add_options(options, run_options(flags.run), {"kernel", "launch", "block", "fill", "fusion", "override"});
  return options;
}

int run(const Words& arguments) {
  AccuracyFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  const auto words = must(parse_options(options, arguments));
  if (words.size() != 1) throw CommandError("expected ptxemu accuracy CAPTURE");
  const auto chosen = choose_launches(words.front(), flags.run);
  for (const std::string& path : flags.run.report.files) must(check_report_file(path));

  const accuracy::Accuracy answer = accuracy::measure(*chosen, flags.run.emulator, flags.asked);
  const SourceLines sources(flags.run.report.sources);
  fmt::print("{}", flags.json ? to_json(answer, sources) : to_text(answer, sources));
  must(write_pages(answer, chosen->capture, flags.run.report));
  const bool exceeds =
      std::ranges::any_of(answer.losses, &accuracy::Loss::matters) ||
      std::ranges::any_of(answer.outputs, [](const auto& it) { return it.error > it.tolerance; });
  return flags.asked.tolerance && exceeds ? 1 : 0;
}

}  // namespace

const Command kAccuracy{"accuracy", "Find the lines that make a captured result inaccurate", run};

}  // namespace ptxemu
