#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "emulator/checks/race/order.h"
#include "emulator/checks/race/race_listener.h"
#include "emulator/checks/race/sync_record.h"

namespace ptxemu::race {

// What whoever finds a race knows of it already.
struct Verdict {
  std::optional<MissingSync> missing;
  Stamp clue;
  Scope clue_scope = kCtaScope;
  Excuse excuse = Excuse::None;
};

// Collects a launch's races, and works out from the fences and flags around each what was missing.
class Reporter {
 public:
  Reporter(std::shared_ptr<const Launch> launch, const Accessors& accessors, const Order& order,
           const SyncRecord& record, RaceListener* listener)
      : launch_(std::move(launch)),
        accessors_(accessors),
        order_(order),
        record_(record),
        listener_(listener) {}

  void report(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later, uint64_t offset,
              const Verdict& verdict);
  uint64_t reports() const { return reports_; }
  std::vector<Race> take() { return std::move(races_); }

 private:
  void describe(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                uint64_t offset, const Verdict& verdict);
  Site site_of(Stamp stamp) const;
  RacingAccess access_at(Stamp stamp) const;
  void diagnose(Race& race, const HappensBefore& hb, Stamp earlier) const;
  bool diagnose_handoff(Race& race, const HappensBefore& hb, Stamp earlier) const;
  bool diagnose_wait(Race& race, const HappensBefore& hb, Stamp earlier, Stamp later) const;

  std::shared_ptr<const Launch> launch_;
  const Accessors& accessors_;
  const Order& order_;
  const SyncRecord& record_;
  RaceListener* const listener_;
  uint64_t reports_ = 0;
  std::map<std::tuple<uint32_t, uint32_t, Excuse>, size_t> index_;  // by accessors
  std::vector<Race> races_;
};

}  // namespace ptxemu::race
