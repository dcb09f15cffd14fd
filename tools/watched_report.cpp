#include "tools/watched_report.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "support/command_error.h"

namespace ptxemu {

namespace {

RunReport prepare(const RunOptions& options) {
  must(prepare_report(options.report, getpid()));
  must(prepare_recordings(options));
  return {must(Journal::create()), options.report, getpid(), Journal::inherited()};
}

}  // namespace

WatchedReport::WatchedReport(const RunOptions& options) : run_(prepare(options)) {
  run_.journal.receive_out_of_memory();
  if (run_.outer) run_.outer->attach();
  if (run_.options.files.empty() && !run_.outer) return;

  const std::optional<Journal> kept = run_.journal.kept_open();
  std::array<int, 2> ends{};
  if (!kept || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  watcher_ = fork();
  if (watcher_ == 0) {
    setsid();  // a signal for the whole job must leave it be
    close(ends[1]);
    run_.journal = *kept;
    run_.watch(ends[0]);
    _exit(0);
  }
  close(ends[0]);
  pipe_ = ends[1];
}

WatchedReport::~WatchedReport() {
  close(pipe_);
  if (watcher_ < 0 || waitpid(watcher_, nullptr, WNOHANG) != 0) return;
  if (run_.journal.was_reported()) kill(watcher_, SIGKILL);
  waitpid(watcher_, nullptr, 0);
}

}  // namespace ptxemu
