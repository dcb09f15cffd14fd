#include "emulator/machine/exec/outcome.h"

#include <algorithm>

namespace ptxemu {
namespace {

// Poison from an earlier launch comes before all that this one did.
std::array<uint64_t, 3> time_of_cause(const AnyIncident& incident) {
  const auto* use = std::get_if<PoisonUse>(&incident);
  const Site& site =
      use != nullptr ? use->poison.birth->site
                     : std::visit([](const Incident& each) -> const Site& { return each.site; }, incident);
  return {site.launch->config.number, site.cta, site.moment};
}

}  // namespace

bool GridOutcome::empty() const {
  return incidents_.empty() && repeats.empty() && !result.fault && result.standard_output.empty() &&
         result.standard_error.empty();
}

void GridOutcome::append(GridOutcome&& later) {
  if (result.fault) return;  // the kernel had stopped before these CTAs' turn
  result.fault = later.result.fault;
  repeats.add(later.repeats);
  result.standard_output += later.result.standard_output;
  result.standard_error += later.result.standard_error;
  for (auto& [key, incident] : later.incidents_) {
    const auto [entry, fresh] = index_.try_emplace(key, incidents_.size());
    if (fresh) {
      incidents_.emplace_back(key, std::move(incident));
    } else {
      AnyIncident& earlier = incidents_[entry->second].second;
      common(earlier).count += common(incident).count;
      if (auto* access = std::get_if<BadAccess>(&earlier))
        access->fatal |= std::get<BadAccess>(incident).fatal;
    }
  }
}

void GridOutcome::publish(std::span<IncidentListener* const> listeners) {
  std::vector<const AnyIncident*> sorted;
  sorted.reserve(incidents_.size());
  for (const auto& entry : incidents_) sorted.push_back(&entry.second);
  std::ranges::stable_sort(sorted, {}, [](const AnyIncident* incident) { return time_of_cause(*incident); });
  for (IncidentListener* listener : listeners) listener->on_incidents(sorted);
  for (const AnyIncident* incident : sorted) {
    for (IncidentListener* listener : listeners) {
      if (const auto* access = std::get_if<BadAccess>(incident)) listener->on_bad_access(*access);
      if (const auto* use = std::get_if<PoisonUse>(incident)) listener->on_poison_use(*use);
      if (const auto* arrival = std::get_if<Arrival>(incident)) listener->on_arrival(*arrival);
      if (const auto* stop = std::get_if<Stop>(incident)) listener->on_stop(*stop);
      if (const auto* sync = std::get_if<BadSync>(incident)) listener->on_bad_sync(*sync);
      if (const auto* misuse = std::get_if<Misuse>(incident)) listener->on_misuse(*misuse);
    }
  }
}

}  // namespace ptxemu
