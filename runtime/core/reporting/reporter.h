// Sees to it that this process's findings get reported.
//
// Under `ptxemu run`, or below a program that is linked against us, that only means writing to the journal
// that the environment names. Otherwise this process owns a journal and reports when it exits. In case it
// never gets to, `ptxemu await-exit` watches over it, from its first finding or its first use of a report
// file.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "report/journal.h"
#include "runtime/run_options.h"

namespace ptxemu::runtime {

// For one thread at a time.
class Reporter {
 public:
  explicit Reporter(const RunOptions& options);

  Result<void> start();
  void write(const std::function<bool(const Journal&)>& record);
  void on_first_finding();
  int finish(int program_status);  // returns the status to exit with
  void after_fork_in_child();

 private:
  Result<void> own_a_journal();
  void start_watcher();
  bool begin();

  const RunOptions& options_;
  const std::string command_;  // found early, as that takes the loader's lock
  std::optional<Journal> journal_;
  bool is_owner_ = false;
  bool has_begun_ = false;  // in this journal, under this process id
  bool is_guest_ = false;   // of a run that another program owns, whose report files it must never write
  std::optional<int> watcher_pipe_;
};

}  // namespace ptxemu::runtime
