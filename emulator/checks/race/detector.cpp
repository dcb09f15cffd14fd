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
                   std::shared_ptr<const ProgramAccesses> accesses, PageStore pages, RaceListener* listener,
                   bool reports_harmless)
    : pages_(std::move(pages)),
      accessors_(std::move(accesses)),
      order_(launch->config, accessors_),
      reporter_(launch, accessors_, order_, record_, listener),
      evicted_(listener != nullptr ? std::make_unique<EvictedAccesses>(*listener) : nullptr),
      recent_(launch->program->memory_sites + 1),
      reports_harmless_(reports_harmless) {}

PageStore Detector::take_pages() {
  pages_.reset();
  return std::move(pages_);
}

void Detector::end(const Cta& cta) {
  order_.end(cta);
  same_value_writes_.forget(cta.index());
  locks_.forget(cta.index());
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
  if (is_tensor_memory(event.region.object.start)) return;
  Tracked& object = tracked(event);
  if (event.kind == AccessKind::Read && !object.writable) return;
  order_.enter(event.warp.cta());
  if (event.op.info->memory && event.op.info->has(Flag::Async)) {
    AccessEvent by_product = event;
    by_product.completion = Completion::ProductGroup;
    return access_as(object, by_product, accessors_.of(by_product));
  }
  if (event.completion != Completion::AtOnce)
    return access_as(
        object, event,
        accessors_.of(event, event.completion == Completion::Mbarrier ? order_.bind_to_mbarrier(event) : 0));

  const Accessor* accessor = accessors_.of(event);
  LaneMask dropped;
  LaneMask locked;
  if (accessor != nullptr && accessor->uses != nullptr)
    dropped = event.lanes - accessor->uses->users(event.warp.cta().warps()[event.warp.index()]);
  if (accessor != nullptr && accessor->role.is_volatile) locked = event.lanes & locks_.holders(event.warp);
  if (!dropped && !locked) return access_as(object, event, accessor);
  if (reports_harmless_) access_by(object, event, dropped, kDropped);
  access_by(object, event, locked, kLocked);
  access_by(object, event, event.lanes - dropped - locked, kPlain);
}

void Detector::access_by(Tracked& object, const AccessEvent& event, LaneMask lanes, Variant variant) {
  if (!lanes) return;
  Lanes<uint32_t> offsets{};
  for (const unsigned lane : lanes) offsets[lane] = event.offset_of(lane) - event.base;
  AccessEvent part = event;
  part.shape = AccessEvent::Shape::Scattered;
  part.lanes = lanes;
  part.offsets = offsets.data();
  access_as(object, part, accessors_.of(part, variant));
}

void Detector::access_as(Tracked& object, const AccessEvent& event, const Accessor* accessor) {
  const CtaKnowledge& cta = order_.enter(event.warp.cta());
  const bool reads = event.kind == AccessKind::Read;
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

  const Stamp stamp = Stamp::of(order_.now(), accessor->id, event.warp.index());
  if (at_once) locks_.check(event, stamp);
  if (accessor->role.strong && at_once) {
    if (object.observable && (accessor->role.observes || !reads)) {
      record_.saw_strong_access(event, stamp, *accessor, accessors_.program().has_volatile());
      if (!reads) locks_.saw_strong_write(event, accessor->role, stamp);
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
  Comparison({accessors_, order_, pages_, record_, reporter_, same_value_writes_, replicas_, evicted_.get(),
              reports_harmless_},
             event, stamp, object.shared, object.observable)
      .run(object.history);
  pages_.trim();
}

void Detector::synchronise(const SyncEvent& event) {
  using Kind = SyncEvent::Kind;
  const CtaKnowledge& cta = order_.enter(event.warp.cta());
  const bool is_mbarrier = event.region != nullptr;
  const AccessKind kind = event.kind == Kind::MbarrierInit ? AccessKind::Write : AccessKind::Update;
  const Accessor* accessor = is_mbarrier || event.kind == Kind::Fence
                                 ? accessors_.of(event.warp, *event.op, kind, Completion::AtOnce, 0)
                                 : nullptr;
  if (accessor == nullptr) return order_.synchronise(event, {});
  const auto stamp = [&] { return Stamp::of(order_.now(), accessor->id, event.warp.index()); };
  if (is_mbarrier) mbarriers_.check(event, stamp());
  if (is_mbarrier && event.kind != Kind::MbarrierInit) record_.saw_mbarrier(event, stamp());
  order_.synchronise(event, stamp());
  if (is_mbarrier) return;
  const Role role = role_of_fence(*event.op->info);
  record_.saw_fence(cta.index, stamp(), role);
  locks_.saw_fence(event, role, stamp());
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
