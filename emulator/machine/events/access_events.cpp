#include "emulator/machine/events/access_events.h"

#include <utility>

#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/memory/access.h"

namespace ptxemu {
namespace {

const std::vector<AccessListener*>& listeners_of(const Cta& cta) { return cta.context().access_listeners; }

}  // namespace

FirstAccess FirstAccess::of(const Warp& warp, const Op& op, unsigned lane, uint64_t address) {
  return {warp.site_without_moment(&op), lane, address, !warp.cta().cluster().has_awaited_grids};
}

AccessKind kind_of(const OpForm& op) {
  if (op.dataflow() == Dataflow::Load) return AccessKind::Read;
  return op.dataflow() == Dataflow::Store ? AccessKind::Write : AccessKind::Update;
}

void notify(const AccessEvent& event) {
  if (Cta& cta = event.warp.cta(); cta.context().survey != nullptr) {
    const unsigned lane = event.lanes.first();
    const uint64_t address = event.region.object.start - event.region.storage_offset + event.offset_of(lane);
    const Probe& probe = cta.surveyor().probe(event.warp, event.op, event.region, event.kind, lane, address);
    cta.surveyor().add(event, probe);
    if (!probe.is_heard) return;
  }
  for (AccessListener* listener : listeners_of(event.warp.cta())) listener->on_access(event);
}

void notify(const SyncEvent& event) {
  const bool orders_memory = event.kind == SyncEvent::Kind::WarpBarrier;
  if (orders_memory || event.kind == SyncEvent::Kind::Exchange)
    event.warp.log_meeting(event.lanes, orders_memory);
  notify_listeners(event);
}

void notify_listeners(const SyncEvent& event) {
  for (AccessListener* listener : listeners_of(event.warp.cta())) listener->on_sync(event);
}

void notify(const BarrierCompleteEvent& event) {
  for (AccessListener* listener : listeners_of(event.cta)) listener->on_barrier_complete(event);
}

void notify(const TensorMemoryEvent& event) {
  for (AccessListener* listener : listeners_of(event.warp.cta())) listener->on_tensor_memory(event);
}

void notify_start(const Cta& cta) {
  for (AccessListener* listener : listeners_of(cta)) listener->on_cta_start(cta);
}

void notify_end(const Cta& cta) {
  for (AccessListener* listener : listeners_of(cta)) listener->on_cta_end(cta);
}

void notify_access(const Warp& warp, const Op& op, unsigned lane, AccessKind kind, const Region& region,
                   uint64_t address, uint32_t bytes) {
  AccessBatch one(warp, op, kind, Completion::AtOnce, nullptr);
  one.add(lane, region, address, bytes);
  one.send();
}

void AccessBatch::add(unsigned lane, const Region& region, uint64_t address, uint32_t bytes) {
  if (bytes == 0 || !region.is_shared_by_threads()) return;
  const uint64_t offset = region.offset_of(address, lane);
  const uint64_t base = offset - offset % Window::kLargest;
  if (&region != region_ || base != base_ || bytes != bytes_ || lanes_.has(lane)) send();
  region_ = &region;
  base_ = base;
  bytes_ = bytes;
  lanes_ |= LaneMask::only(lane);
  offsets_[lane] = offset - base;
}

void AccessBatch::send() {
  const LaneMask lanes = std::exchange(lanes_, {});
  if (!lanes) return;
  const bool is_single = lanes.is_one_lane();
  notify(AccessEvent{warp_, op_, *region_, kind_,
                     is_single ? AccessEvent::Shape::Single : AccessEvent::Shape::Scattered, lanes, bytes_,
                     base_, &offsets_[is_single ? lanes.first() : 0], completion_, mbarrier_});
}

void notify_accesses(const Warp& warp, const Op& op, LaneMask lanes, const Lanes<uint64_t>& operands) {
  Lanes<const Region*> regions;
  Lanes<uint64_t> bases;
  Lanes<uint32_t> offsets{};
  for (const unsigned lane : lanes) {
    const Access access = access_of(warp, *op.info, operands[lane]);
    const bool is_local = space_at(access.address) == ptx::Space::Local;
    regions[lane] = is_local ? nullptr : warp.cta().memory().resolve(access, warp.frame());
    if (regions[lane] == nullptr || !regions[lane]->is_shared_by_threads()) {
      lanes -= LaneMask::only(lane);
      continue;
    }
    const uint64_t offset = regions[lane]->offset_of(access.address, lane);
    offsets[lane] = offset % Window::kLargest;
    bases[lane] = offset - offsets[lane];
  }
  while (lanes) {
    const unsigned first = lanes.first();
    LaneMask alike;
    for (const unsigned lane : lanes) {
      if (regions[lane] == regions[first] && bases[lane] == bases[first]) alike |= LaneMask::only(lane);
    }
    notify(AccessEvent{warp, op, *regions[first], kind_of(*op.info), AccessEvent::Shape::Scattered, alike,
                       op.info->memory->bytes, bases[first], offsets.data()});
    lanes -= alike;
  }
}

void notify_reuse(const Warp& warp, const Region& region, uint64_t address, uint64_t bytes) {
  for (AccessListener* listener : listeners_of(warp.cta()))
    listener->on_reuse(region, region.offset_of(address, 0), bytes);
}

}  // namespace ptxemu
