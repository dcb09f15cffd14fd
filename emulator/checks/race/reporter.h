#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/order.h"
#include "emulator/checks/race/race_listener.h"

namespace ptxemu::race {

// Collects a launch's races, and works out from the fences and flags around each what was missing.
class Reporter {
 public:
  Reporter(std::shared_ptr<const Launch> launch, const Accessors& accessors, const Order& order,
           RaceListener* listener)
      : launch_(std::move(launch)), accessors_(accessors), order_(order), listener_(listener) {}

  void saw_fence(uint64_t cta, Stamp stamp, const Role& role);
  void saw_strong_access(uint64_t cta, Stamp stamp, const Accessor& accessor);

  void report(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later, uint64_t offset);
  uint64_t reports() const { return reports_; }
  std::vector<Race> take() { return std::move(races_); }

 private:
  // The latest of each in a CTA.
  struct LatestSync {
    std::array<Stamp, kScopes> releases;  // fences and releasing writes, by their own scope
    std::array<Stamp, kScopes> acquires;
    Stamp flag_set;
    Stamp flag_read;
  };

  void describe(const AccessEvent& event, const HappensBefore& hb, Stamp earlier, Stamp later,
                uint64_t offset);
  Site site_of(Stamp stamp) const;
  RacingAccess access_at(Stamp stamp) const;
  void diagnose(Race& race, const HappensBefore& hb, Stamp earlier) const;
  bool diagnose_handoff(Race& race, const HappensBefore& hb, Stamp earlier) const;
  LatestSync latest_sync_of(uint64_t cta) const;

  std::shared_ptr<const Launch> launch_;
  const Accessors& accessors_;
  const Order& order_;
  RaceListener* const listener_;
  uint64_t reports_ = 0;
  std::unordered_map<uint64_t, LatestSync> latest_sync_;
  std::map<std::pair<uint32_t, uint32_t>, size_t> index_;  // by accessors
  std::vector<Race> races_;
};

}  // namespace ptxemu::race
