#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "emulator/checks/race/order.h"
#include "emulator/checks/race/roll_call.h"

namespace ptxemu::race {

// Writes down a launch's races, and works out from what else it has seen why each is one.
class Witness {
 public:
  Witness(std::shared_ptr<const Launch> launch, const Accessors& accessors, const Order& order,
          RollCall* roll_call)
      : launch_(std::move(launch)), accessors_(accessors), order_(order), roll_call_(roll_call) {}

  void saw_fence(uint64_t cta, Stamp stamp, const Role& role);
  void saw_strong_access(uint64_t cta, Stamp stamp, const Accessor& accessor);

  void report(const AccessEvent& event, const Viewpoint& view, Stamp earlier, Stamp later, uint64_t offset);
  uint64_t reports() const { return reports_; }
  std::vector<Race> take() { return std::move(races_); }

 private:
  // The latest of each in a CTA.
  struct Attempts {
    std::array<Stamp, kScopes> releases;  // fences and releasing writes, by their own scope
    std::array<Stamp, kScopes> acquires;
    Stamp flag_set;
    Stamp flag_read;
  };

  void describe(const AccessEvent& event, const Viewpoint& view, Stamp earlier, Stamp later, uint64_t offset);
  Site site_of(Stamp stamp) const;
  Side side_of(Stamp stamp) const;
  void diagnose(Race& race, const Viewpoint& view, Stamp earlier) const;
  bool diagnose_handoff(Race& race, const Viewpoint& view, Stamp earlier) const;
  Attempts attempts_of(uint64_t cta) const;

  std::shared_ptr<const Launch> launch_;
  const Accessors& accessors_;
  const Order& order_;
  RollCall* const roll_call_;
  uint64_t reports_ = 0;
  std::unordered_map<uint64_t, Attempts> attempts_;
  std::map<std::pair<uint32_t, uint32_t>, size_t> index_;  // by accessors
  std::vector<Race> races_;
};

}  // namespace ptxemu::race
