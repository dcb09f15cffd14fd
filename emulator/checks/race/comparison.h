#pragma once

#include "emulator/checks/race/evicted_accesses.h"
#include "emulator/checks/race/history.h"
#include "emulator/checks/race/replicas.h"
#include "emulator/checks/race/reporter.h"
#include "emulator/checks/race/same_value_writes.h"

namespace ptxemu::race {

// Compares one warp's access with the history of its bytes, and adds it there.
//
// PTX ISA, "Conflict and Data-races": two accesses race if they overlap, one writes, neither is ordered
// before the other, and they are not both strong within each other's scopes.
class Comparison {
 public:
  struct Launch {
    const Accessors& accessors;
    const Order& order;
    PageStore& pages;
    const SyncRecord& record;
    Reporter& reporter;
    SameValueWrites& same_value_writes;
    Replicas& replicas;
    EvictedAccesses* evicted;  // null without a RaceListener
    bool reports_harmless;
  };

  // `stamp` is that of lane 0.
  Comparison(const Launch& launch, const AccessEvent& event, Stamp stamp, bool shared, bool is_observable);

  void run(AccessHistory& history);

 private:
  struct Cell {
    Page& page;
    uint32_t index;
    unsigned lane;
    uint64_t offset;

    Stamp operator[](Plane plane) const { return page.at(plane, index); }
  };

  template <void (Comparison::*kVisit)(const Cell&)>
  void for_each_cell(AccessHistory& history, LaneMask lanes);
  template <void (Comparison::*kVisit)(const Cell&)>
  void visit_cells(AccessHistory& history, LaneMask lanes);
  template <void (Comparison::*kVisit)(const Cell&)>
  void keeping_evicted(const Cell& cell);
  void read(const Cell& cell);
  void write(const Cell& cell);
  void write_strongly(const Cell& cell);
  void remember(const Cell& cell, Plane older, bool is_read);

  void check_evicted(const Cell& cell, bool writes, bool has_raced);
  void read_unordered_write(const Cell& cell);
  bool write_same_value(const Cell& cell);
  bool stores_same_value(const Cell& cell, Stamp earlier) const;
  void check_pair(const Cell& cell, Plane older, bool are_reads);
  void check_conflict(const Cell& cell, Stamp earlier);
  bool is_observed(const Cell& cell, Stamp write) const;
  bool assumes_lockstep(const Cell& cell, Stamp earlier, const Accessor& other) const;
  bool is_handed_over(const Cell& cell, Stamp earlier, const Accessor& other) const;
  std::optional<Verdict> judge_strong(const Cell& cell, Stamp earlier, const Accessor& other) const;
  void check_read_only_loads(const Cell& cell);
  void check_ordered_write(const Cell& cell);
  void report(const Cell& cell, Stamp earlier, Verdict verdict = {});
  const std::byte* host(const Cell& cell) const;

  Launch launch_;
  const AccessEvent& event_;
  const Accessor& accessor_;
  HappensBefore hb_;
  Stamp stamp_;
  bool shared_;
  bool is_observable_;  // by a strong read
  bool doubts_order_;   // that it comes after a write may not be enough
  bool trusts_strong_;  // no strong access so far can race with this one
};

}  // namespace ptxemu::race
