#include <fmt/core.h>

#include <array>

#include "report/publish.h"
#include "support/man_page.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

constexpr std::array kCommands = {&kRun,  &kInspect, &kTrace, &kReplay,    &kMerge,    &kLaunch,
                                  &kDiff, &kBisect,  &kDebug, &kGpuWorker, &kAwaitExit};

void print_usage(std::FILE* to) {
  fmt::print(to,
             "Usage: ptxemu COMMAND [ARGS]\n\nRuns CUDA programs on the CPU, and explains their "
             "bugs.\n\nCommands:\n");
  for (const Command* command : kCommands) {
    if (!command->summary.empty()) fmt::print(to, "  {:<10}{}\n", command->name, command->summary);
  }
  fmt::print(to, "\n`ptxemu COMMAND --help` says more. `ptxemu --version` gives the version.\n");
}

// The part of the man page between packaging/ptxemu.1.in's head and its tail.
void print_man_sections() {
  for (const Command* command : kCommands) {
    if (command->summary.empty()) continue;
    fmt::print(".SS {}\n", command->name);
    command->run({std::string(kManPageWord)});
  }
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    print_usage(stderr);
    return kExitBadUsage;
  }
  const std::string& name = words.front();
  if (name == "--help" || name == "-h") {
    print_usage(stdout);
    return 0;
  }
  if (name == kManPageWord) {
    print_man_sections();
    return 0;
  }
  if (name == "--version") {
    fmt::print("ptxemu {}\n", PTXEMU_VERSION);
    return 0;
  }
  for (const Command* command : kCommands) {
    if (command->name == name) return command->run({words.begin() + 1, words.end()});
  }
  return complain(
      {ErrorKind::BadInput, {}, fmt::format("there is no command '{}'; see ptxemu --help", name)});
}

}  // namespace
}  // namespace ptxemu

int main(int count, char** words) try {
  return ptxemu::dispatch({words + 1, words + count});
} catch (const std::exception& error) {
  return ptxemu::complain({ptxemu::ErrorKind::System, {}, error.what()});
}
