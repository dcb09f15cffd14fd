#include "runtime/core/reporting/reporter.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "report/run_report.h"
#include "support/files.h"

namespace ptxemu::runtime {

Reporter::Reporter(const RunOptions& options) : options_(options), command_(installed_path("bin/ptxemu")) {}

Result<void> Reporter::start() {
  const char* inherited = std::getenv(kJournalVariable);
  is_guest_ = inherited != nullptr && *inherited != '\0';
  journal_ = Journal::inherited();
  if (journal_ && begin()) {
    journal_->attach();
    return {};
  }
  if (auto owned = own_a_journal(); !owned) return owned;
  setenv(kJournalVariable, journal_->path().c_str(), 1);
  return is_guest_ ? Result<void>() : prepare_report(options_.report, getpid());
}

bool Reporter::begin() {
  journal_->receive_out_of_memory();
  std::error_code ignored;
  has_begun_ = journal_->begin_process({.program = std::filesystem::read_symlink("/proc/self/exe", ignored),
                                        .checks_off = KindSet::all() - options_.checks});
  return has_begun_;
}

Result<void> Reporter::own_a_journal() {
  auto created = Journal::create();
  if (!created) return created.error();
  journal_ = std::move(*created);
  is_owner_ = true;
  begin();
  if (is_guest_)
    journal_->add_summary({.notes = {"this process has outlived its run, whose report lacks it"}});
  return {};
}

void Reporter::write(const std::function<bool(const Journal&)>& record) {
  if (!has_begun_) begin();
  if (!record(*journal_)) {  // we have outlived its owner
    if (const auto owned = own_a_journal(); !owned) complain(owned.error());
    record(*journal_);
  }
  if (!is_guest_ && !options_.report.files.empty()) start_watcher();
}

void Reporter::on_first_finding() { start_watcher(); }

// The watcher reads a pipe whose other end closes when we are gone. It detaches before it returns, so the
// program never has a child that it did not start.
void Reporter::start_watcher() {
  if (!is_owner_ || watcher_pipe_) return;
  std::array<int, 2> ends{-1, -1};
  const bool have_pipe = pipe2(ends.data(), O_CLOEXEC) == 0;
  watcher_pipe_ = ends[1];
  if (!have_pipe) return;

  std::array<std::string, 6> words{command_,         "await-exit",  std::to_string(getpid()),
                                   journal_->path(), options_.text, is_guest_ ? "guest" : "own"};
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
  RunReport run{*journal_, options_.report, getpid()};
  if (is_guest_) run.options.files.clear();
  RunSummary own;
  if (journal_->has_attached_processes())
    own = {.notes = {"children that use CUDA are still running; `ptxemu run` would wait for them"},
           .finished = false};
  return run.publish(own, program_status);
}

void Reporter::after_fork_in_child() {
  is_owner_ = has_begun_ = false;
  if (watcher_pipe_) close(*std::exchange(watcher_pipe_, std::nullopt));
}

}  // namespace ptxemu::runtime
