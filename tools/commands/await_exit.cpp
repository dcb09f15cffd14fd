// ptxemu await-exit PID JOURNAL OPTIONS own|guest: the watcher of a program that runs without `ptxemu run`,
// which our library starts. Standard input ends when the program does.
#include <unistd.h>

#include <cstdlib>

#include "report/run_report.h"
#include "runtime/run_options.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

int await_exit(const Words& arguments) {
  closefrom(STDERR_FILENO + 1);  // the program's own, which others may be waiting to see closed
  auto journal = arguments.size() == 4 ? Journal::at(arguments[1]) : std::nullopt;
  if (journal) journal = journal->kept_open();
  if (!journal) throw CommandError("await-exit is for ptxemu's own library to call");
  auto options = must(parse_run_options_text(arguments[2]));
  if (arguments[3] == "guest") options.report.files.clear();
  if (fork() != 0) return 0;

  setsid();  // Ctrl-C is for the program
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto program = static_cast<int>(std::strtol(arguments[0].c_str(), nullptr, 10));
  RunReport{*journal, options.report, program}.watch(STDIN_FILENO);
  return 0;
}

}  // namespace

const Command kAwaitExit{"await-exit", "", await_exit};

}  // namespace ptxemu
