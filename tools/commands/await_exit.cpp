// ptxemu await-exit PID JOURNAL OPTIONS: started by our library in a program that runs without `ptxemu run`.
// Standard input ends when the program does. If that left findings unreported, this reports them.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "report/process_reports.h"
#include "runtime/run_options.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

int await_exit(const std::vector<std::string>& arguments) {
  const Error misuse{ErrorKind::BadInput, {}, "await-exit is for ptxemu's own library to call"};
  if (arguments.size() != 3 || !Journal::at(arguments[1])) return complain(misuse);
  auto options = parse_run_options_text(arguments[2]);
  if (!options) return complain(options.error());

  closefrom(STDERR_FILENO + 1);  // the program's own, which others may be waiting to see closed
  // A descriptor of our own keeps the journal alive.
  const int descriptor = open(arguments[1].c_str(), O_RDONLY);
  const auto journal = Journal::at("/proc/self/fd/" + std::to_string(descriptor));
  if (!journal) return complain(misuse);
  if (fork() != 0) return 0;

  setsid();  // Ctrl-C is for the program
  close(STDOUT_FILENO);
  for (char byte = 0; read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) continue;
  const auto program = static_cast<int>(std::strtol(arguments[0].c_str(), nullptr, 10));
  const auto contents = journal->read();
  if (!contents || journal->was_reported()) return 0;
  if (auto written = write_process_reports(*contents, program, options->report); !written)
    complain(written.error());
  return publish(contents->joined(), options->report, program, 0);
}

}  // namespace

const Command kAwaitExit{"await-exit", "", await_exit};

}  // namespace ptxemu
