#include "emulator/machine/memory/access.h"

#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cta.h"
#include "emulator/machine/memory/device_heap.h"

namespace ptxemu {
namespace {

// Calls `visit` with each run, joining those that touch, for as long as it returns true.
template <class Visit>
bool each_run(const Window& window, const uint32_t* offsets, LaneMask which, uint32_t bytes, Visit visit) {
  uint64_t start = offsets[which.first()];
  uint64_t end = start;
  for (const unsigned index : which) {
    const uint64_t offset = offsets[index];
    if (offset < start || offset > end) {
      if (!visit(window.shadow_offset + start, end - start)) return false;
      start = end = offset;
    }
    end = std::max(end, offset + bytes);
  }
  return visit(window.shadow_offset + start, end - start);
}

// Whether the runs are those of single lanes, none of which straddles two words of the bitmap.
bool are_aligned_values(const Window& window, LaneMask which, uint32_t bytes) {
  return which.bits >> AccessEvent::kSegments != 0 && bytes <= 32 &&
         (window.shadow_offset & (bytes - 1)) == 0 && window.misalignment == 0;
}

bool notify_writes(const Warp& warp, const OpInfo& info) {
  const std::vector<WriteListener*>& listeners = warp.cta().context().write_listeners;
  for (WriteListener* listener : listeners) {
    uint64_t start = generic_address(info, warp.read(info.sources.front(), warp.active().first()));
    uint64_t end = start;
    for (const unsigned lane : warp.active()) {
      const uint64_t address = generic_address(info, warp.read(info.sources.front(), lane));
      if (address != end) {
        listener->on_write(warp.cta().index(), start, end - start);
        start = address;
      }
      end = address + info.memory->bytes;
    }
    listener->on_write(warp.cta().index(), start, end - start);
  }
  return !listeners.empty();
}

}  // namespace

const Window* find_window(Warp& warp, const Op& op, unsigned lane, uint64_t operand) {
  const Access access = access_of(warp, *op.info, operand);
  const Region* region = warp.cta().memory().resolve(access, warp.frame());
  // A window is checked only for its bounds.
  if (region == nullptr || region->per_lane ||
      !region->allows(region->object.start, region->object.bytes, access.writes))
    return nullptr;
  const bool watched = access.writes && region->object.allocation && notify_writes(warp, *op.info);
  // A watched write must come here every time, and so must an access to the heap, whose blocks may be freed
  // at any moment.
  const bool lasts = !watched && !DeviceHeap::contains(access.address);
  Window& window = lasts ? warp.window(op) : *warp.cta().windows();
  window = region->window_around(access.address);
  if (access.writes && window.is_global) warp.cta().memory().claim(*region, window, access.address);
  if (warp.cta().context().follows_accesses() && region->is_shared_by_threads()) {
    window.listened_region = region;
    if (warp.cta().context().survey != nullptr) {
      const Probe& probe =
          warp.cta().surveyor().probe(warp, op, *region, kind_of(*op.info), lane, access.address);
      window.tap = probe.tap;
      if (!probe.is_heard) window.listened_region = nullptr;
      if (warp.cta().faulted()) {
        window = {};
        return nullptr;
      }
    }
  }
  window.unheard_bytes = window.listened_region == nullptr ? window.bytes : 0;
  if (!access.writes && warp.cta().context().mutes(op) && window.shadow != nullptr &&
      !window.shadow->has_had_floats())
    window.clean_prefix = &Window::kAllClean;
  const bool takes_turns =
      warp.cta().context().on_one_thread || (access.adds_floats && warp.cta().memory().sums != nullptr);
  if (window.contended && takes_turns) window.contended = region->object.allocation->host_can_touch();
  window.misalignment = window.start % access.bytes;
  window.start = operand - (access.address - window.start);
  return &window;
}

void announce(const Warp& warp, const Op& op, const Window& window, AccessKind kind, AccessEvent::Shape shape,
              const uint32_t* offsets) {
  const auto event_in = [&](const Region& region) {
    return AccessEvent{
        warp, op, region, kind, shape, warp.active(), op.info->memory->bytes, window.shadow_offset, offsets};
  };
  if (window.listened_region != nullptr) return notify(event_in(*window.listened_region));
  Surveyor& surveyor = warp.cta().surveyor();
  const Probe& probe = surveyor.probe(window.tap);
  surveyor.add(event_in(*probe.region), probe);
}

bool all_clean(const Window& window, const uint32_t* offsets, LaneMask which, uint32_t bytes) {
  if (are_aligned_values(window, which, bytes))
    return window.shadow->each_clean(window.shadow_offset, offsets, which, bytes);
  return each_run(window, offsets, which, bytes,
                  [&](uint64_t offset, uint64_t run) { return window.shadow->clean(offset, run); });
}

void mark_clean(const Window& window, const uint32_t* offsets, LaneMask which, uint32_t bytes) {
  if (are_aligned_values(window, which, bytes))
    return window.shadow->mark_each_clean(window.shadow_offset, offsets, which, bytes);
  each_run(window, offsets, which, bytes, [&](uint64_t offset, uint64_t run) {
    window.shadow->mark_clean(offset, run);
    return true;
  });
}

}  // namespace ptxemu
