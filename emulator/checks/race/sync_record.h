// The latest synchronisation of each kind in each CTA. It says what two threads meant to do, where order says
// only that they did not succeed.
#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "emulator/checks/race/accessors.h"
#include "emulator/checks/race/stamp.h"

namespace ptxemu::race {

struct LatestSync {
  std::array<Stamp, kScopes> releases;  // fences and releasing writes, by their own scope
  std::array<Stamp, kScopes> acquires;
  Stamp flag_set;
  Stamp flag_read;

  // Where a thread has spun, or drawn a ticket.
  const std::byte* awaited_word = nullptr;
  uint32_t awaiting_warp = 0;
  std::array<const std::byte*, 4> words_set{};  // the latest first

  // At mbarriers: whether they reached beyond the CTA.
  Stamp narrow_arrival, wide_arrival, narrow_wait, wide_wait;
  Stamp relaxed_wait;
};

class SyncRecord {
 public:
  void saw_fence(uint64_t cta, Stamp stamp, const Role& role);
  void saw_strong_access(const AccessEvent& event, Stamp stamp, const Accessor& accessor, bool keeps_words);
  void saw_mbarrier(const SyncEvent& event, Stamp stamp);

  const LatestSync& of(uint64_t cta) const;
  bool is_flag(const std::byte* word) const;  // some thread has awaited it

 private:
  std::unordered_map<uint64_t, LatestSync> latest_;
  std::unordered_set<const std::byte*> flags_;
};

}  // namespace ptxemu::race
