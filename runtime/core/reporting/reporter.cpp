#include "runtime/core/reporting/reporter.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "report/process_reports.h"
#include "support/files.h"

namespace ptxemu::runtime {

Reporter::Reporter(const RunOptions& options) : options_(options), command_(installed_path("bin/ptxemu")) {}

Result<void> Reporter::start() {
  if (const char* inherited = std::getenv(kJournalVariable)) journal_ = Journal::at(inherited);
  if (journal_ && journal_->begin_process()) return {};
  if (auto owned = own_a_journal(); !owned) return owned;
  setenv(kJournalVariable, journal_->path().c_str(), 1);
  return prepare_report(options_.report, getpid());
}

Result<void> Reporter::own_a_journal() {
  auto created = Journal::create();
  if (!created) return created.error();
  journal_ = std::move(*created);
  is_owner_ = true;
  return {};
}

void Reporter::write(const std::function<bool(const Journal&)>& record) {
  if (!record(*journal_)) {  // we have outlived its owner
    if (const auto owned = own_a_journal(); !owned) complain(owned.error());
    record(*journal_);
  }
  if (is_owner_ && !watcher_pipe_) start_watcher();
}

// The watcher reads a pipe whose other end closes when we are gone. It detaches before it returns, so the
// program never has a child that it did not start.
void Reporter::start_watcher() {
  std::array<int, 2> ends{-1, -1};
  const bool have_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
  watcher_pipe_ = ends[1];
  if (!have_pipe) return;

  std::array<std::string, 5> words{command_, "await-exit", std::to_string(getpid()), journal_->path(),
                                   options_.text};
  std::array<char*, words.size() + 1> arguments{};
  for (size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
  pid_t watcher = 0;
  if (posix_spawn(&watcher, arguments[0], &actions, nullptr, arguments.data(), environ) == 0) {
    waitpid(watcher, nullptr, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  close(ends[0]);
}

int Reporter::finish(int program_status) {
  if (!is_owner_) return program_status;
  ReportOptions report = options_.report;
  const auto contents = journal_->read();
  if (!contents) {
    complain(contents.error());
    return program_status;
  }
  journal_->mark_reported();
  if (auto written = write_process_reports(*contents, getpid(), report); !written) complain(written.error());
  return publish(contents->joined(), report, getpid(), program_status);
}

void Reporter::after_fork_in_child() {
  is_owner_ = false;
  if (watcher_pipe_) close(*std::exchange(watcher_pipe_, std::nullopt));
}

}  // namespace ptxemu::runtime
