// Locks that are taken with a cas. Order alone misses a fence that the first holder lacks: it had nothing to
// acquire in this run, but would have in another.
#pragma once

#include <unordered_map>
#include <vector>

#include "emulator/checks/race/reporter.h"

namespace ptxemu::race {

class Locks {
 public:
  Locks(const Order& order, Reporter& reporter) : order_(order), reporter_(reporter) {}

  LaneMask holders(const Warp& warp) const;
  // Each before the access is made.
  void check(const AccessEvent& event, Stamp stamp);
  void saw_strong_write(const AccessEvent& event, const Role& role, Stamp stamp);
  void saw_fence(const SyncEvent& event, const Role& role, Stamp stamp);
  void forget(uint64_t cta) { held_.erase(cta); }

 private:
  // How a thread came to a lock.
  struct Entry {
    Stamp taken;
    Stamp fence;
    std::optional<Scope> acquired;
  };
  // An access inside it, after no fence that is as wide as the GPU.
  struct Use {
    const std::byte* host;
    Stamp stamp;
    bool writes;
    Entry entry;
  };
  struct Held {
    const std::byte* word = nullptr;
    uint64_t free_value = 0;
    Entry entry;
    std::vector<Use> uses;
  };
  using Holders = std::unordered_map<uint32_t, Held>;  // by thread

  const Order& order_;
  Reporter& reporter_;
  std::unordered_map<uint64_t, Holders> held_;                   // by CTA
  std::unordered_map<const std::byte*, std::vector<Use>> left_;  // by lock: its last such holder's
};

}  // namespace ptxemu::race
