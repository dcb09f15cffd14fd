#include "replay/reproduce/hits.h"

#include "emulator/checks/describe.h"
#include "report/places.h"

namespace ptxemu {

void Hits::add(const Launch& launch, uint64_t cta, uint32_t thread) {
  if (!config) config = launch.config;
  ++by_cta[cta];
  ++by_thread[thread];
}

void Hits::add(const Site& site, LaneMask lanes) {
  for (const unsigned lane : lanes) add(*site.launch, site.cta, site.warp * kWarpSize + lane);
}

bool FindingPlace::has(const Launch& launch) const {
  return launch.config.number == finding_.thread->launch && launch.config.child == finding_.thread->child;
}

// A finding in a library's kernel goes by the host's line, which `place` lacks.
bool FindingPlace::has(const Place& place) const {
  const Place& own = finding_.location;
  if (identity_of(place) == identity_of(own)) return true;
  return place.ptx->line == own.ptx->line && place.stack.size() < own.stack.size() &&
         std::equal(place.stack.begin(), place.stack.end(), own.stack.begin());
}

bool FindingPlace::has(const Site& site) {
  if (launch_ != site.launch) {
    launch_ = site.launch;
    known_.clear();
  }
  const auto [known, is_new] = known_.try_emplace({site.op, site.calls});
  if (is_new) known->second = has(*site.launch) && has(place_of(site));
  return known->second;
}

}  // namespace ptxemu
