// Findings leave the program as they are made, so that they survive however it ends.
//
// A journal is a file in memory that belongs to whoever will report: `ptxemu run`, or the first program
// that is linked against our library. Any process below the owner appends records through /proc, each in
// one write. The format is private to one run of one build.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "report/summary.h"
#include "support/result.h"

namespace ptxemu {

inline constexpr const char* kJournalVariable = "PTXEMU_JOURNAL";  // holds the journal's path

enum class EntryId : uint32_t { None };  // numbers one process's findings, from 1

enum class Counted : uint8_t { Launches, LibraryCalls };

// A number in a journal that is raised in place, with no system call. For one thread at a time.
class Counter {
 public:
  explicit Counter(std::byte* place) : place_(place) {}
  void add_one();

 private:
  std::byte* place_;
  int64_t count_ = 0;
};

struct ProcessResults {
  int process = 0;
  RunResults results;
};

struct JournalContents {
  std::vector<ProcessResults> processes;  // one for each program that a process ran; stacks are resolved

  RunResults joined() const;
};

class Journal {
 public:
  static Result<Journal> create();
  static std::optional<Journal> at(const std::string& path);  // nothing if its owner has gone
  static std::optional<Journal> inherited();                  // the one that the environment names

  const std::string& path() const { return path_; }
  // The same journal, for this process and its forks, even when the owner has gone.
  std::optional<Journal> kept_open() const;

  // Tells the owner that more may come, until this process and its forks have ended or called exec.
  void attach() const;
  bool has_attached_processes() const;

  // These return false if the owner has gone. Any thread may call them.
  bool begin_process(const RunSummary& so_far) const;
  // While `consequence_of` has a count, this finding is only a note on that one.
  bool add(EntryId id, const Finding& finding, EntryId consequence_of = EntryId::None) const;
  bool add_count(EntryId id, int64_t change) const;  // a finding whose count falls to 0 is withdrawn
  bool add_related(EntryId id, const Related& related) const;
  bool add_summary(const RunSummary& part) const;
  std::optional<Counter> add_counter(Counted what) const;

  void receive_out_of_memory() const;  // from now on, it is told if ptxemu runs out in this process

  Result<JournalContents> read() const;
  uint64_t bytes() const;

  // The owner and its watcher take turns to write reports.
  std::shared_ptr<const void> lock_reports() const;
  bool mark_reported() const;
  bool was_reported() const;  // with all the findings that are there now

 private:
  explicit Journal(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

}  // namespace ptxemu
