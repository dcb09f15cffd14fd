// ptxemu debug: steps through a capture, forwards and backwards.
#include <fmt/core.h>

#include <algorithm>

#include "tools/command.h"
#include "tools/debug/interpreter.h"
#include "tools/offline/chosen_launches.h"
#include "tools/offline/program_capture.h"

namespace ptxemu {
namespace {

constexpr std::string_view kUsage = R"(Usage: ptxemu debug CAPTURE [OPTIONS]
       ptxemu debug [OPTIONS] -- PROGRAM [ARGS]

A debugger for kernels, with gdb's commands and their reverses. `help` lists them. A program first runs to its end, or
to Ctrl-C, and is captured; the options from --capture on are for that run.
)";

struct DebugFlags {
  RunOptions run;
  std::vector<std::string> recording;  // options for `ptxemu run`
  std::vector<std::string> commands;
  bool batch = false;
  bool json = false;
};

Options options_of(DebugFlags& flags) {
  Options options = {
      {"ex", "COMMAND", "run a command first",
       [&](const std::string& text) { return flags.commands.push_back(text), Problem(); }},
      {"command", "FILE", "run the commands in a file first; also -x FILE",
       [&](const std::string& path) { return flags.commands.push_back("source " + path), Problem(); }},
      switch_option("batch", "then exit, with 1 if a command failed", flags.batch),
      switch_option("json", "answer each command with a line of JSON", flags.json)};
  Options shared;
  add_options(shared, run_options(flags.run),
              {"capture", "kernel", "launch", "gpu", "fill", "fusion", "override", "schedule-seed"});
  for (Option& option : shared) {
    option.apply = [&flags, name = option.name, apply = option.apply](const std::string& value) {
      if (name != "capture") flags.recording.push_back(fmt::format("--{}={}", name, value));
      return apply(value);
    };
    options.push_back(std::move(option));
  }
  return options;
}

int debug_capture(const std::string& folder, const DebugFlags& flags) {
  RunOptions defaults;
  const auto chosen = choose_launches(folder, defaults);
  debug::Debugger debugger(chosen->capture);
  debug::Interpreter interpreter(debugger, flags.json);
  debug::catch_interrupts();
  bool went_well = true;
  for (const std::string& command : flags.commands)
    went_well &= interpreter.has_quit() || interpreter.execute(command);
  if (flags.batch) return went_well ? 0 : 1;
  return debug::converse(interpreter) && went_well ? 0 : 1;
}

int run(const Words& arguments) {
  DebugFlags flags;
  const Options options = options_of(flags);
  if (print_help_if_asked(kUsage, options, arguments)) return 0;
  auto [own, command] = split_at_dashes(arguments);
  // gdb's spellings.
  std::ranges::replace(own, "-x", "--command");
  std::ranges::replace(own, "-ex", "--ex");
  std::ranges::replace(own, "-batch", "--batch");
  const auto words = must(parse_options(options, own));

  if (words.size() != (command.empty() ? 1 : 0))
    throw CommandError("expected a capture, or -- and a program; see ptxemu debug --help");
  if (command.empty()) {
    if (!flags.run.given.empty())
      throw CommandError("--{} is for a program, not a capture", flags.run.given.begin()->first);
    return debug_capture(words.front(), flags);
  }
  const TemporaryFolder temporary;
  const std::string folder = flags.run.capture.empty() ? temporary.capture() : flags.run.capture;
  capture_program(folder, flags.recording, command, flags.json);
  return debug_capture(folder, flags);
}

}  // namespace

const Command kDebug{"debug", "Step, watch and inspect kernels, forwards and backwards", run};

}  // namespace ptxemu
