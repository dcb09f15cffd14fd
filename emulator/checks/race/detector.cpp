#include "emulator/checks/race/detector.h"

#include <algorithm>
#include <bit>

#include "emulator/machine/exec/cta.h"

namespace ptxemu::race {
namespace {

constexpr size_t kMostListedReads = 1 << 14;
// More than any one event takes.
constexpr Time kSpareTime = 1 << 16;

uint32_t offsets_in(AccessEvent::Shape shape) {
  if (shape == AccessEvent::Shape::Scattered) return kWarpSize;
  return shape == AccessEvent::Shape::Single ? 1 : AccessEvent::kSegments;
}

}  // namespace

Detector::Detector(const std::shared_ptr<const Launch>& launch,
                   std::shared_ptr<const ProgramAccesses> accesses, PageStore pages, RaceListener* listener)
    : pages_(std::move(pages)),
      accessors_(std::move(accesses)),
      order_(launch->config, accessors_),
      reporter_(launch, accessors_, order_, listener),
      evicted_(listener != nullptr ? std::make_unique<EvictedAccesses>(*listener) : nullptr),
      recent_(launch->program->memory_sites + 1) {}

PageStore Detector::take_pages() {
  pages_.reset();
  return std::move(pages_);
}

void Detector::end(const Cta& cta) {
  order_.end(cta);
  same_value_writes_.forget(cta.index());
}

Detector::Tracked& Detector::tracked(const AccessEvent& event) {
  Recent& recent = recent_[event.op.site];
  const Storage* storage = event.region.storage.get();
  const bool shared = !event.region.object.allocation;
  if (recent.storage == storage && recent.object->shared == shared) [[likely]]
    return *recent.object;

  const auto [entry, fresh] = (shared ? shared_ : global_).try_emplace(storage);
  Tracked& object = entry->second;
  object.shared = shared;
  if (fresh && !shared) {
    object.storage = event.region.storage;
    object.writable =
        event.region.object.space != ptx::Space::Const && accessors_.may_write(*storage, event.warp);
    object.observable = accessors_.may_observe(*storage, event.warp);
  }
  recent = {storage, &object};
  return object;
}

void Detector::access(const AccessEvent& event) {
  Tracked& object = tracked(event);
  const bool reads = event.kind == AccessKind::Read;
  if (reads && !object.writable) return;

  const CtaKnowledge& cta = order_.enter(event.warp.cta());
  const Accessor* accessor =
      accessors_.of(event, event.completion == Completion::Mbarrier ? order_.bind_to_mbarrier(event) : 0);
  gave_up_ |= accessor == nullptr || order_.now() > Stamp::kLatest - kSpareTime;
  if (gave_up_) return;

  const bool at_once = event.completion == Completion::AtOnce;
  if (reads && at_once && object.shared && object.written_at < cta.last_barrier &&
      object.copied_at < cta.cluster->start && !order_.has_clusters()) {
    list_read(object, event, *accessor, cta.last_barrier);
  } else {
    if (!reads) {
      if (!object.reads.empty()) enter_listed_reads(object, event.region, cta.last_barrier);
      (at_once ? object.written_at : object.copied_at) = order_.now();
    }
    compare(object, event, *accessor, order_.now());
  }

  if (accessor->role.strong && at_once) {
    if (object.observable && (accessor->role.observes || !reads)) {
      reporter_.saw_strong_access(cta.index, Stamp::of(order_.now(), accessor->id, event.warp.index()),
                                  *accessor);
    }
    order_.signal(event, accessor->role, object.observable);
  }
  if (accessor->warp_wide) order_.synchronise_warp(event.warp);
}

void Detector::list_read(Tracked& object, const AccessEvent& event, const Accessor& accessor,
                         Time last_barrier) {
  if (!object.reads.empty() &&
      (object.reads.front().time < last_barrier || object.reads.size() == kMostListedReads))
    enter_listed_reads(object, event.region, last_barrier);
  object.reads.push_back({&event.warp, &accessor, order_.now(), event.base, event.bytes,
                          static_cast<uint32_t>(object.offsets.size()), event.lanes, event.shape});
  object.offsets.insert(object.offsets.end(), event.offsets, event.offsets + offsets_in(event.shape));
}

// The list's reads are all from between the same two barriers.
void Detector::enter_listed_reads(Tracked& object, const Region& region, Time last_barrier) {
  if (object.reads.front().time >= last_barrier) {
    for (const ListedRead& read : object.reads) {
      const AccessEvent event{*read.warp,       *read.accessor->op, region,
                              AccessKind::Read, read.shape,         read.lanes,
                              read.bytes,       read.base,          &object.offsets[read.first_offset]};
      compare(object, event, *read.accessor, read.time);
    }
  }
  object.reads.clear();
  object.offsets.clear();
}

void Detector::compare(Tracked& object, const AccessEvent& event, const Accessor& accessor, Time time) {
  const Stamp stamp =
      Stamp::of(time, accessor.id, event.warp.index(), event.completion != Completion::AtOnce);
  Comparison({accessors_, order_, pages_, reporter_, same_value_writes_, evicted_.get()}, event, stamp,
             object.shared)
      .run(object.history);
  pages_.trim();
}

void Detector::synchronise(const SyncEvent& event) {
  const CtaKnowledge& cta = order_.enter(event.warp.cta());
  order_.synchronise(event);
  if (event.kind != SyncEvent::Kind::Fence) return;
  if (const Accessor* fence = accessors_.of(event.warp, *event.op, AccessKind::Read, Completion::AtOnce, 0)) {
    reporter_.saw_fence(cta.index, Stamp::of(order_.now(), fence->id, event.warp.index()),
                        role_of_fence(*event.op->info));
  }
}

void Detector::forget(const Region& region, uint64_t offset, uint64_t bytes) {
  const auto found = global_.find(region.storage.get());
  if (found == global_.end()) return;
  if (evicted_) evicted_->forget(region.storage->data() + offset, bytes);
  for (const uint64_t end = offset + bytes; offset < end;) {
    const uint64_t stop = std::min(end, offset - offset % Page::kBytes + Page::kBytes);
    Page& page = found->second.history.page_at(offset);
    if (page.open || !page.packed.empty()) {
      pages_.open(page, std::countr_zero(offset | stop | 1U << Page::kLargestCellShift), true);
      for (Stamp* plane : page.planes) {
        if (plane != nullptr)
          std::fill_n(plane + (offset % Page::kBytes >> page.cell_shift), (stop - offset) >> page.cell_shift,
                      Stamp{});
      }
    }
    offset = stop;
  }
}

}  // namespace ptxemu::race
