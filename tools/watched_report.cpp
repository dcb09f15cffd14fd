#include "tools/watched_report.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

namespace ptxemu {

Result<std::unique_ptr<WatchedReport>> WatchedReport::start(const RunOptions& options) {
  if (auto ready = prepare_report(options.report, getpid()); !ready) return ready.error();
  if (auto ready = prepare_recordings(options); !ready) return ready.error();
  auto journal = Journal::create();
  if (!journal) return journal.error();
  return std::make_unique<WatchedReport>(
      RunReport{*std::move(journal), options.report, getpid(), Journal::inherited()});
}

WatchedReport::WatchedReport(RunReport run) : run_(std::move(run)) {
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
