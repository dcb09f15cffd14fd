// Findings leave the program as they are made, so that they survive however it ends.
//
// A journal is a file in memory that belongs to whoever will report: `ptxemu run`, or the first program
// that is linked against our library. Any process below the owner appends records through /proc, each in
// one write. The format is private to one run of one build.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "emulator/checks/finding.h"
#include "support/result.h"

namespace ptxemu {

inline constexpr const char* kJournalVariable = "PTXEMU_JOURNAL";  // holds the journal's path

enum class EntryId : uint32_t { None };  // numbers one process's findings, from 1

struct JournalContents {
  // Each process's findings in the order of their causes, with host stacks resolved.
  std::vector<Finding> findings;
  bool runtime_was_used = false;
};

class Journal {
 public:
  static Result<Journal> create();
  static std::optional<Journal> at(const std::string& path);  // nothing if its owner has gone

  const std::string& path() const { return path_; }

  // These return false if the owner has gone. Any thread may call them.
  bool note_runtime_used() const;
  // While `consequence_of` has a count, this finding is only a note on that one.
  bool add(EntryId id, const Finding& finding, EntryId consequence_of = EntryId::None) const;
  bool add_count(EntryId id, int64_t change) const;  // a finding whose count falls to 0 is withdrawn
  bool add_related(EntryId id, const Related& related) const;

  // Reads the journal and empties it.
  Result<JournalContents> take() const;

 private:
  explicit Journal(std::string path) : path_(std::move(path)) {}
  bool append(const std::string& record) const;

  std::string path_;
};

}  // namespace ptxemu
