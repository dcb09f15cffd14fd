// Where a process's findings go. It counts repeats, and tells each finding of the failed calls behind it.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "emulator/checks/finding.h"
#include "emulator/common/allocation.h"
#include "report/journal.h"

namespace ptxemu::runtime {

// Something that the program asked for and did not get. By itself it is no bug: the program was told.
struct FailedCall {
  HostCallRef call;
  std::string message;
  std::vector<AllocationRef> not_written;  // what it would have written
  bool gave_null = false;                  // it was an allocation
  // A finding that gives way to any that this call leads to: a copy that did not fit.
  EntryId stand_in = EntryId::None;
  // A finding that takes in those that this call leads to, while it stands: a launch error nobody saw.
  EntryId cause = EntryId::None;
};

// Safe from any thread.
class FindingLog final : public FindingSink {
 public:
  using Write = std::function<void(const std::function<bool(const Journal&)>&)>;

  FindingLog(
      const KindSet& kinds, Write write, std::function<void()> on_first_finding = [] {})
      : kinds_(kinds), write_(std::move(write)), on_first_finding_(std::move(on_first_finding)) {}

  bool checks(FindingKind kind) const { return kinds_.has(kind); }

  // For the emulator's checks, which speak of the operation that has begun last.
  void add(Finding finding) override;
  void add_dropped_nan(const Finding& birth) override;
  bool follows_whole_run() const override { return is_whole_run; }
  void begin_operation(const HostCall& call);
  EntryId last_error_in_operation() const;

  // For the host's. The result is None if the kind is not checked.
  EntryId record(const Finding& finding);
  void withdraw(EntryId id, uint64_t count = 1);
  void annotate(EntryId id, const Related& note);
  void remember(FailedCall failure);

  // A remark that is no finding. The run's report has it once, however many processes make it.
  void note(std::string text);
  void count(Counted what);
  void note_device_used();

  // These are set before anything runs.
  bool is_whole_run = false;
  bool lists_dropped_nans = false;

 private:
  using Key = std::tuple<FindingKind, Severity, std::string, uint32_t, std::vector<uintptr_t>>;

  static Key key_of(const Finding& finding);
  EntryId append(const Finding& finding, EntryId consequence_of);
  FailedCall* failure_behind(const Finding& finding);

  const KindSet kinds_;
  const Write write_;
  const std::function<void()> on_first_finding_;
  mutable std::recursive_mutex mutex_;
  std::map<Key, EntryId> known_;
  std::vector<FailedCall> failures_;  // oldest first
  std::set<std::string> notes_;
  std::set<std::string> dropped_nans_;
  std::array<std::optional<Counter>, 2> counters_;
  uint64_t operation_ = UINT64_MAX;
  EntryId last_error_ = EntryId::None;
};

}  // namespace ptxemu::runtime
