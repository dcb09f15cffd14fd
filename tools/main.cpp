#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <new>

#include "report/publish.h"
#include "support/man_page.h"
#include "support/out_of_memory.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

constexpr std::array kCommands = {&kRun,       &kInspect,   &kTrace,         &kReplay,    &kMerge,
                                  &kLaunch,    &kDiff,      &kBisect,        &kAccuracy,  &kDebug,
                                  &kGpuWorker, &kAwaitExit, &kFindingsSoFar, &kDumpBuffer};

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
  throw CommandError("there is no command '{}'; see ptxemu --help", name);
}

// Or else the next file to be opened would take a closed one's number, and get its text. Using them still
// fails.
void fill_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY | O_CLOEXEC);
  }
}

// Without a message, since `| head` is usually why. A program that we start gets the default action again.
void fail_on_broken_pipe() {
  if (std::signal(SIGPIPE, [](int) { _exit(kExitBadUsage); }) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
}

int run_command(const std::vector<std::string>& words) {
  int status = kExitBadUsage;
  try {
    exit_if_out_of_memory([&] { status = dispatch(words); });
  } catch (const CommandError& error) {
    complain(bad_usage(error.message));
  } catch (const std::exception& error) {
    if (std::ferror(stdout) == 0) complain({ErrorKind::System, {}, error.what()});
  }
  const bool flushed = std::fflush(stdout) == 0;
  if (std::ferror(stdout) == 0) return status;
  const std::string reason = flushed ? "" : std::string(": ") + std::strerror(errno);
  return complain({ErrorKind::System, {}, "cannot write the output" + reason});
}

}  // namespace
}  // namespace ptxemu

int main(int count, char** words) {
  std::set_new_handler(ptxemu::exit_out_of_memory);
  ptxemu::fill_closed_streams();
  ptxemu::fail_on_broken_pipe();
  return ptxemu::run_command({words + 1, words + count});
}
