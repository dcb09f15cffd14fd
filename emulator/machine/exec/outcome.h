#pragma once

#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

#include "emulator/machine/events/listener.h"
#include "emulator/machine/poison/repeats.h"

namespace ptxemu {

// The incidents, output and fault of some of a grid's CTAs. Outcomes are joined in the order of their CTAs,
// so the whole is the same however the grid was shared out among threads.
class GridOutcome {
 public:
  // Incidents with one key are one bug: its op, the start of its object, and a number for its kind.
  using Key = std::tuple<const Op*, uint64_t, uint32_t>;

  // Counts an incident. Only the first of its kind is described.
  template <class Describe>
  AnyIncident& note(const Key& key, Describe describe) {
    const auto [entry, fresh] = index_.try_emplace(key, incidents_.size());
    if (fresh) {
      incidents_.emplace_back(key, describe());
    } else {
      ++common(incidents_[entry->second].second).count;
    }
    return incidents_[entry->second].second;
  }

  bool empty() const;
  size_t size() const { return incidents_.size(); }
  void append(GridOutcome&& later);
  // Reports each incident, in the order in which their causes happened.
  void publish(std::span<IncidentListener* const> listeners);

  LaunchResult result;
  Repeats repeats;

 private:
  static Incident& common(AnyIncident& incident) {
    return std::visit([](Incident& each) -> Incident& { return each; }, incident);
  }

  std::map<Key, size_t> index_;
  std::vector<std::pair<Key, AnyIncident>> incidents_;
};

}  // namespace ptxemu
