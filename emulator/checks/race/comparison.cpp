#include "emulator/checks/race/comparison.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "emulator/machine/exec/warp.h"

namespace ptxemu::race {
namespace {

constexpr LaneMask kSegmentEnds{0x8181'8181};
static_assert(AccessEvent::kSegmentLanes == 8);

Plane next(Plane plane) { return static_cast<Plane>(plane + 1); }

// A byte of what a lane of `st` stores.
std::byte stored_byte(const AccessEvent& event, unsigned lane, uint64_t index) {
  const unsigned size = event.op.info->memory->element_bytes;
  return static_cast<std::byte>(event.warp.read(event.op.info->sources[1 + index / size], lane) >>
                                index % size * 8);
}

// A cas that fails only reads.
bool every_swap_fails(const AccessEvent& event) {
  const unsigned bytes = std::min<unsigned>(event.bytes, sizeof(uint64_t));
  for (const unsigned lane : event.lanes) {
    const uint64_t expected = event.warp.read(event.op.info->sources[1], lane);
    if (std::memcmp(&expected, event.region.storage->data() + event.offset_of(lane), bytes) == 0)
      return false;
  }
  return true;
}

}  // namespace

Comparison::Comparison(const Launch& launch, const AccessEvent& event, Stamp stamp, bool shared,
                       bool is_observable)
    : launch_(launch),
      event_(event),
      accessor_(launch.accessors[stamp.accessor()]),
      hb_(launch.order.happens_before(stamp.warp(), shared)),
      stamp_(stamp),
      shared_(shared),
      is_observable_(is_observable),
      doubts_order_(accessor_.is_read_only || accessor_.is_async_proxy ||
                    (launch.order.has_clusters() && !accessor_.role.strong)),
      trusts_strong_(accessor_.role.strong && !accessor_.role.is_volatile &&
                     !(accessor_.role.is_test && launch.reports_harmless) &&
                     (is_observable || !launch.accessors.has_volatile_stores()) &&
                     (!launch.accessors.has_narrow_scopes() || (shared && !launch.order.has_clusters()))) {}

void Comparison::run(AccessHistory& history) {
  if (event_.kind == AccessKind::Read || (accessor_.role.swaps && every_swap_fails(event_))) {
    // A cell keeps only two reads. So of the lanes that read one address and know the same, the first and
    // the last are enough.
    const bool alike = event_.shape == AccessEvent::Shape::Uniform && hb_.is_alike_for_all_lanes();
    visit_cells<&Comparison::read>(history, alike ? kSegmentEnds : event_.lanes);
  } else if (accessor_.role.strong) {
    visit_cells<&Comparison::write_strongly>(history, event_.lanes);
  } else {
    visit_cells<&Comparison::write>(history, event_.lanes);
  }
}

template <void (Comparison::*kVisit)(const Comparison::Cell&)>
void Comparison::visit_cells(AccessHistory& history, LaneMask lanes) {
  if (launch_.evicted == nullptr) [[likely]]
    return for_each_cell<kVisit>(history, lanes);
  for_each_cell<&Comparison::keeping_evicted<kVisit>>(history, event_.lanes);
}

template <void (Comparison::*kVisit)(const Comparison::Cell&)>
void Comparison::for_each_cell(AccessHistory& history, LaneMask lanes) {
  Page* page = nullptr;
  uint64_t page_start = 0;
  const uint32_t bytes = event_.bytes;
  for (const unsigned lane : lanes) {
    uint64_t offset = event_.offset_of(lane);
    const uint64_t end = offset + bytes;
    const auto shift = static_cast<uint8_t>(std::countr_zero(offset | bytes | 1U << Page::kLargestCellShift));
    do {
      if (page == nullptr || offset - page_start >= Page::kBytes || shift < page->cell_shift) {
        page = &history.page_at(offset);
        page_start = offset - offset % Page::kBytes;
        if (!page->open || shift < page->cell_shift) launch_.pages.open(*page, shift, !shared_);
      }
      (this->*kVisit)({*page, static_cast<uint32_t>(offset - page_start) >> page->cell_shift, lane, offset});
      offset += 1U << page->cell_shift;
    } while (offset < end);
  }
}

// ---- The common cases ----

[[gnu::always_inline]] inline void Comparison::check_pair(const Cell& cell, Plane older, bool are_reads) {
  if (cell.page.planes[older] == nullptr) return;
  for (const Stamp earlier : {cell[older], cell[next(older)]}) {
    if (!hb_.knows(earlier, cell.lane, are_reads)) check_conflict(cell, earlier);
  }
}

// Puts this access in one of the cell's two places. Best is to replace an access that it is ordered after,
// which loses nothing. Otherwise it keeps two from different warps, since those catch more races.
[[gnu::always_inline]] inline void Comparison::remember(const Cell& cell, Plane older, bool is_read) {
  const Stamp stamp = stamp_.in_lane(cell.lane);
  Stamp& old = launch_.pages.plane(cell.page, older)[cell.index];
  if (hb_.knows(old, cell.lane, is_read)) {
    old = stamp;
    return;
  }
  Stamp& recent = launch_.pages.plane(cell.page, next(older))[cell.index];
  if (old.warp() == stamp.warp() && recent.warp() != stamp.warp() && !hb_.knows(recent, cell.lane, is_read) &&
      hb_.is_own_cta(old)) {
    old = recent;
  }
  recent = stamp;
}

[[gnu::always_inline]] inline void Comparison::read(const Cell& cell) {
  if (!hb_.knows(cell[kWrite], cell.lane, false)) {
    read_unordered_write(cell);
  } else if (doubts_order_) {
    check_ordered_write(cell);
  }
  if (!trusts_strong_) check_pair(cell, kOldStrongWrite, false);
  remember(cell, kOldRead, true);
}

[[gnu::always_inline]] inline void Comparison::write(const Cell& cell) {
  check_pair(cell, kOldStrongWrite, false);
  Stamp& last = launch_.pages.plane(cell.page, kWrite)[cell.index];
  if (cell[kSameValueWrite] || !hb_.knows(last, cell.lane, false)) {
    if (write_same_value(cell)) return;
    if (cell[kSameValueWrite]) cell.page.planes[kSameValueWrite][cell.index] = {};
  }
  check_pair(cell, kOldRead, true);
  if (launch_.reports_harmless && !shared_) check_read_only_loads(cell);
  last = stamp_.in_lane(cell.lane);
}

[[gnu::always_inline]] inline void Comparison::write_strongly(const Cell& cell) {
  for (const Stamp earlier : {cell[kWrite], cell[kSameValueWrite]}) {
    if (!hb_.knows(earlier, cell.lane, false)) check_conflict(cell, earlier);
  }
  check_pair(cell, kOldRead, true);
  if (!trusts_strong_) check_pair(cell, kOldStrongWrite, false);
  remember(cell, kOldStrongWrite, false);
}

// ---- For a RaceListener ----

template <void (Comparison::*kVisit)(const Comparison::Cell&)>
void Comparison::keeping_evicted(const Cell& cell) {
  const auto stamps = [&] {
    std::array<Stamp, kPlanes> all;
    for (unsigned plane = 0; plane < kPlanes; ++plane) all[plane] = cell[static_cast<Plane>(plane)];
    return all;
  };
  const std::array before = stamps();
  const uint64_t reports = launch_.reporter.reports();
  (this->*kVisit)(cell);
  check_evicted(cell, kVisit != &Comparison::read, launch_.reporter.reports() != reports);

  const std::array after = stamps();
  for (unsigned plane = 0; plane < kPlanes; ++plane) {
    const Stamp stamp = before[plane];
    const bool is_read = plane == kOldRead || plane == kNewRead;
    if (std::ranges::find(after, stamp) == after.end() && !hb_.knows(stamp, cell.lane, is_read) &&
        launch_.evicted->wants_all_of(*launch_.accessors[stamp.accessor()].op)) {
      launch_.evicted->add(host(cell), is_read, stamp);
    }
  }
}

// Evicted accesses are checked only where the page has shown a race. Each is then named once, or a
// million readers and a million writers would make 10^12 pairs.
void Comparison::check_evicted(const Cell& cell, bool writes, bool has_raced) {
  EvictedAccesses& evicted = *launch_.evicted;
  if (!has_raced && writes && cell[kWrite] == stamp_.in_lane(cell.lane) && !cell[kSameValueWrite])
    evicted.forget(host(cell), 1);  // it comes after them all
  if (!has_raced || !evicted.wants_all_of(*accessor_.op)) return;
  for (const bool are_reads : {false, true}) {
    if (are_reads && !writes) continue;
    for (const Stamp earlier : evicted.take(host(cell), are_reads)) {
      if (!hb_.knows(earlier, cell.lane, are_reads)) check_conflict(cell, earlier);
    }
  }
}

// ---- Writes of the same value ----

const std::byte* Comparison::host(const Cell& cell) const {
  return event_.region.storage->data() + cell.offset;
}

bool Comparison::stores_same_value(const Cell& cell, Stamp earlier) const {
  // What a copy or a surface store will write is not at hand. So one instruction is taken to
  // write the same value in every thread.
  if (!event_.op.info->memory || event_.kind != AccessKind::Write || earlier.asynchronous())
    return earlier.accessor() == accessor_.id;
  // An earlier lane of this very store has not reached memory yet.
  const uint64_t start = event_.offset_of(cell.lane);
  const bool in_flight = earlier == stamp_.in_lane(earlier.lane()) && earlier.lane() < cell.lane &&
                         event_.lanes.has(earlier.lane()) && event_.offset_of(earlier.lane()) == start;
  for (uint32_t i = 0; i < 1U << cell.page.cell_shift; ++i) {
    const uint64_t index = cell.offset - start + i;
    if (stored_byte(event_, cell.lane, index) !=
        (in_flight ? stored_byte(event_, earlier.lane(), index) : host(cell)[i]))
      return false;
  }
  return true;
}

// Reports the earlier writes that this one is not ordered after, unless it repeats their value.
bool Comparison::write_same_value(const Cell& cell) {
  const Stamp last = cell[kWrite];
  const Stamp first = cell[kSameValueWrite];
  const Stamp unordered = !hb_.knows(last, cell.lane, false)    ? last
                          : !hb_.knows(first, cell.lane, false) ? first
                                                                : Stamp{};
  if (!unordered) return false;
  if (!stores_same_value(cell, last)) {
    report(cell, unordered);
    return false;
  }
  const uint64_t cta = hb_.warp().cta;
  if (!first) launch_.pages.plane(cell.page, kSameValueWrite)[cell.index] = last;
  const Stamp stamp = stamp_.in_lane(cell.lane);
  cell.page.planes[kWrite][cell.index] = stamp;
  launch_.same_value_writes.add(cta, host(cell), stamp, !first);
  return true;
}

void Comparison::read_unordered_write(const Cell& cell) {
  const Stamp first = cell[kSameValueWrite];
  if (!first || !(hb_.knows(first, cell.lane, false) ||
                  launch_.same_value_writes.any_known(hb_, cell.lane, host(cell))))
    report(cell, cell[kWrite]);
}

// ---- What is reported ----

void Comparison::check_read_only_loads(const Cell& cell) {
  const Stamp read = cell[kOldRead];
  if (read && launch_.accessors[read.accessor()].is_read_only && hb_.knows(read, cell.lane, true))
    report(cell, read, {.missing = MissingSync::Nothing, .excuse = Excuse::ReadFirst});
}

// A read that is ordered after the last write may yet not see it.
void Comparison::check_ordered_write(const Cell& cell) {
  const Stamp write = cell[kWrite];
  if (accessor_.is_read_only) {
    for (const Stamp earlier : {write, cell[kOldStrongWrite]}) {
      if (earlier) return report(cell, earlier, {MissingSync::Nothing});
    }
  }
  if (!write || write.asynchronous() || hb_.is_stale(write)) return;
  if (accessor_.is_async_proxy && write.time() >= launch_.order.last_proxy_fence(shared_))
    return report(cell, write, {MissingSync::ProxyFence});
  if (!launch_.order.has_clusters() || write.time() < launch_.order.last_cluster_barrier() ||
      hb_.is_own_cta(write))
    return;

  // Each side needs something as wide as the cluster.
  const auto since = [&](Stamp stamp) { return stamp && stamp.time() >= write.time(); };
  const auto check = [&](Stamp narrow, Stamp wide, const std::array<Stamp, kScopes>& fences) {
    const bool lacks =
        since(narrow) && !since(wide) && !since(fences[kClusterScope]) && !since(fences[kGpuScope]);
    if (lacks) report(cell, write, {MissingSync::MbarrierScope, narrow});
    return lacks;
  };
  const LatestSync& writer = launch_.record.of(launch_.order.cta_at(write.time()));
  const LatestSync& reader = launch_.record.of(hb_.warp().cta);
  if (!check(writer.narrow_arrival, writer.wide_arrival, writer.releases))
    check(reader.narrow_wait, reader.wide_wait, reader.acquires);
}

// The two conflict, and no synchronisation orders them.
void Comparison::check_conflict(const Cell& cell, Stamp earlier) {
  const Accessor& other = launch_.accessors[earlier.accessor()];
  Verdict verdict;
  if (other.role.strong && accessor_.role.strong) {
    const Scope scope = std::min(other.role.scope, accessor_.role.scope);
    const bool in_scope = scope == kGpuScope || shared_ ||
                          launch_.order.within(scope, launch_.order.cta_at(earlier.time()), hb_.warp().cta);
    const std::optional<Verdict> judged = in_scope ? judge_strong(cell, earlier, other) : verdict;
    if (!judged) return;
    verdict = *judged;
  } else if (other.role.strong && other.kind != AccessKind::Read && is_observed(cell, earlier)) {
    return;
  }
  // A plain and a volatile store may write the same value too.
  const bool both_store = other.kind == AccessKind::Write && event_.kind == AccessKind::Write;
  if (!both_store || !stores_same_value(cell, earlier)) report(cell, earlier, verdict);
}

void Comparison::report(const Cell& cell, Stamp earlier, Verdict verdict) {
  if (accessor_.is_dropped || launch_.accessors[earlier.accessor()].is_dropped)
    verdict.excuse = Excuse::Dropped;
  if (launch_.accessors.program().replicates_loads() && hb_.is_own_cta(earlier)) {
    const OpInfo& first = *launch_.accessors[earlier.accessor()].op->info;
    const OpInfo& second = *accessor_.op->info;
    const uint32_t own = stamp_.in_lane(cell.lane).thread();
    Replicas& replicas = launch_.replicas;
    if (shared_ ? &first == &second && replicas.store_copies(first, earlier.thread(), own)
                : replicas.loads_a_copy(first, earlier.thread()) || replicas.loads_a_copy(second, own))
      verdict.excuse = Excuse::Replica;
  }
  if (launch_.accessors.program().is_in_lockstep() && hb_.is_own_warp(earlier))
    verdict.excuse = Excuse::Lockstep;
  if (verdict.excuse != Excuse::None && !launch_.reports_harmless) return;
  // Which lane makes a matrix instruction's access is ptxemu's own choice.
  if (accessor_.warp_wide && !verdict.missing && !earlier.asynchronous() && hb_.is_own_warp(earlier)) return;
  launch_.reporter.report(event_, hb_, earlier, stamp_.in_lane(cell.lane), cell.offset, verdict);
}

}  // namespace ptxemu::race
