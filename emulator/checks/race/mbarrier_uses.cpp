#include "emulator/checks/race/mbarrier_uses.h"

#include "emulator/machine/async/mbarrier.h"
#include "emulator/machine/memory/region.h"

namespace ptxemu::race {

void MbarrierUses::check(const SyncEvent& event, Stamp stamp) {
  const unsigned lane = event.lanes.first();
  const bool is_init = event.kind == SyncEvent::Kind::MbarrierInit;
  const HappensBefore hb = order_.happens_before(stamp.warp(), true);
  const auto compare = [&](Stamp earlier) {
    // fence.mbarrier_init and a relaxed cluster barrier order these, though no data. A warp's lanes may all
    // run one init.
    if (hb.knows(earlier, lane, false) || earlier.time() < order_.last_cluster_barrier() ||
        hb.is_own_warp(earlier))
      return;
    const uint32_t none = 0;
    const uint64_t offset = static_cast<const std::byte*>(event.mbarrier) - event.region->storage->data();
    reporter_.report({event.warp, *event.op, *event.region, is_init ? AccessKind::Write : AccessKind::Update,
                      AccessEvent::Shape::Single, LaneMask::only(lane), sizeof(Mbarrier), offset, &none},
                     hb, earlier, stamp.in_lane(lane), offset, {MissingSync::MbarrierInit});
  };
  Stamps& stamps = stamps_[event.mbarrier];
  compare(stamps.init);
  if (is_init) {
    for (const Stamp use : stamps.uses) compare(use);
    stamps = {stamp.in_lane(lane)};
    return;
  }
  if (stamps.uses[0].warp() != stamp.warp()) stamps.uses[1] = stamps.uses[0];
  stamps.uses[0] = stamp.in_lane(lane);
}

}  // namespace ptxemu::race
