#include "runtime/core/order/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "emulator/machine/exec/warp.h"
#include "emulator/machine/memory/region.h"
#include "runtime/core/order/io_hooks.h"
#include "runtime/core/order/wording.h"

namespace ptxemu::runtime {

// A touch that is being made, and the mark that it added to last.
struct StreamOrderCheck::Trail {
  TouchRef touch;
  const Op* op = nullptr;
  uint64_t page_address = 0;
  uint64_t edits = 0;
  MarkedPage* page = nullptr;
  size_t index = 0;

  // A gather keeps coming back to pages. It marks them in a plain array, until someone needs the marks.
  uint64_t revisits = 0;
  uint64_t draft_address = 0;
  std::vector<ByteSet> draft;
};

// An operation while it runs.
struct StreamOrderCheck::Turn {
  std::shared_ptr<Moment> moment;
  bool is_kernel = false;
  uint64_t oldest_pending = 0;
  uint64_t next_submission = 0;
  std::map<std::pair<const Op*, const Allocation*>, Trail> trails;
  std::vector<Trail*> by_site;
  std::vector<TouchRef> touches;
  std::vector<std::pair<uint64_t, MarkedPage*>> pages;
  bool fences_system = false;
  std::set<const Touch*> reported;
  std::vector<Finding> findings;

  void report(const Touch& mine, const Touch& other, uint64_t address) {
    if (reported.insert(&mine).second) findings.push_back(unordered_finding(other, mine, address));
  }
};

namespace {

Use use_of(const AccessEvent& event) {
  const OpInfo& info = *event.op.info;
  if (event.kind == AccessKind::Update) return info.combine == Combine::Exch ? Use::SetFlag : Use::Update;
  const bool is_flag = info.is_strong() && !info.is(Opcode::CpReduce);  // whose source is plain data
  if (event.kind == AccessKind::Read) return is_flag ? Use::ReadFlag : Use::Read;
  return is_flag ? Use::SetFlag : Use::Write;
}

// A copy may stand at one end of a flag: that is how a host talks to a running kernel through device memory.
bool signals(const Touch& setter, const Touch& reader) {
  if (!setter.writes() || (!setter.site && !reader.site)) return false;
  if (!setter.site) return reader.use == Use::ReadFlag;
  if (!reader.site) return setter.use == Use::SetFlag && reader.use == Use::Read;
  return setter.is_strong() && reader.polls;
}

bool clash(const Touch& other, const Touch& mine) {
  if (!other.writes() && !mine.writes()) return false;
  if ((other.is_strong() && mine.is_strong()) || signals(other, mine) || signals(mine, other)) return false;
  // Two that really overlapped did so because one waited, most likely for the other.
  return !other.moment->precedes(*mine.moment) && other.moment->ended < mine.moment->started;
}

// Whether all that would clash with `other` from now on clashes with `mine` too, if that follows it.
bool stands_for(const Touch& mine, const Touch& other) {
  return mine.use == other.use ? mine.site.has_value() == other.site.has_value() || !other.is_strong()
                               : mine.use == Use::Write && mine.site;
}

}  // namespace

StreamOrderCheck::StreamOrderCheck(FindingLog& log) : log_(log), guard_(mutex_, log) { hook_io(guard_); }

StreamOrderCheck::Turn*& StreamOrderCheck::current_turn() {
  thread_local Turn* turn = nullptr;
  return turn;
}

void StreamOrderCheck::stop_guarding() {
  const std::lock_guard lock(mutex_);
  guard_.stop();
}

void StreamOrderCheck::on_start(Operation& operation, uint64_t oldest_pending, uint64_t next_submission) {
  const std::lock_guard lock(mutex_);
  const bool is_closed = history_.is_closed_from(oldest_pending);
  operation.moment = history_.start(operation);
  if (operation.work == Work::HostFunction) {
    // It may tell any thread that what came before it is done.
    if (history_.tell_host(*operation.moment, next_submission)) guard_.drop_finished();
    return;
  }
  enter_drafts();
  // A kernel that has signalled the host counts as done, though it may only be set aside.
  if (is_closed && turns_ == 0) {
    marks_.clear();
    births_.clear();
  }
  for (const AllocationRef& allocation : std::exchange(released_, {})) {
    marks_.forget(raw(allocation->start), allocation->bytes);
    births_.erase(allocation.get());
  }
  ++edits_;
  ++turns_;
  current_turn() =
      new Turn{operation.moment, operation.work == Work::Kernel, oldest_pending, next_submission};
  HostGuard::thread_is_device() = true;
}

void StreamOrderCheck::on_end(Operation& operation) {
  const std::unique_ptr<Turn> turn(std::exchange(current_turn(), nullptr));
  HostGuard::thread_is_device() = false;
  std::unique_lock lock(mutex_);
  history_.end(*operation.moment);
  // A host function may have waited for any thread, and so for all that the host has.
  if (!turn) return history_.follow_host(*operation.moment);
  enter_drafts();
  --turns_;
  ++edits_;
  follow_flags(*turn);
  for (const TouchRef& touch : turn->touches) {
    const auto birth = births_.find(touch->allocation.get());
    if (birth != births_.end() && !birth->second->moment->precedes(*turn->moment))
      turn->report(*touch, *birth->second, touch->address);
  }
  guard(*turn);
  for (const auto& [address, page] : turn->pages) compare(*turn, address, *page);
  lock.unlock();
  for (const Finding& finding : turn->findings) log_.record(finding);
}

void StreamOrderCheck::on_host_wait(const Operations& operations, uint64_t next_submission) {
  const std::lock_guard lock(mutex_);
  bool is_news = false;
  for (const OperationRef& operation : operations)
    is_news |= operation && history_.tell_host(*operation->moment, next_submission);
  if (is_news) guard_.drop_finished();
}

// One that has read another's flag may have been told that it, or what came before it, is done.
void StreamOrderCheck::follow_flags(Turn& turn) {
  if (std::ranges::any_of(turn.touches,
                          [](const TouchRef& touch) { return touch->for_host && touch->polls; }))
    history_.follow_host(*turn.moment);
  for (const auto& [address, page] : turn.pages) {
    for (const Mark& other : *page) {
      const Moment& setter = *other.touch->moment;
      if (!other.touch->writes() || setter.precedes(*turn.moment)) continue;
      const bool saw_it = std::ranges::any_of(*page, [&](const Mark& mine) {
        return mine.touch->moment == turn.moment && signals(*other.touch, *mine.touch) &&
               mine.bytes.first_shared_with(other.bytes);
      });
      if (saw_it) turn.moment->follow(setter, setter.releases || !other.touch->site);
    }
  }
}

void StreamOrderCheck::compare(Turn& turn, uint64_t address, MarkedPage& page) {
  bool some_are_spent = false;
  for (Mark& other : page) {
    const Moment& moment = *other.touch->moment;
    if (&moment == turn.moment.get() || moment.ended == Moment::kNever) continue;
    bool is_needed = moment.known_from > turn.oldest_pending;
    for (auto mine = page.begin(); mine != page.end() && is_needed; ++mine) {
      if (!mine->touch || mine->touch->moment != turn.moment) continue;
      if (clash(*other.touch, *mine->touch)) {
        if (const auto byte = mine->bytes.first_shared_with(other.bytes))
          turn.report(*mine->touch, *other.touch, address + *byte);
      } else if (moment.precedes(*turn.moment) && stands_for(*mine->touch, *other.touch)) {
        is_needed = other.bytes.remove(mine->bytes);
      }
    }
    if (!is_needed) other.touch.reset();
    some_are_spent |= !is_needed;
  }
  if (some_are_spent) std::erase_if(page, [](const Mark& mark) { return !mark.touch; });
}

void StreamOrderCheck::guard(const Turn& turn) {
  const auto is_watched = [&](const TouchRef& touch) {
    return touch->moment == turn.moment && touch->allocation->host_can_touch() && !touch->for_host;
  };
  if (turn.moment->is_pending() && std::ranges::any_of(turn.touches, is_watched)) {
    auto pages = turn.pages;
    std::ranges::sort(pages);
    std::map<const Touch*, std::vector<HostGuard::Run>> runs_of;
    for (const auto& entry : pages) {
      for (const Mark& mark : *entry.second) {
        if (!is_watched(mark.touch)) continue;
        std::vector<HostGuard::Run>& runs = runs_of[mark.touch.get()];
        mark.bytes.for_each_run([&](uint64_t first, uint64_t count) {
          const uint64_t start = entry.first + first;
          if (runs.empty() || runs.back().end != start) runs.push_back({start});
          runs.back().end = start + count;
        });
      }
    }
    for (const TouchRef& touch : turn.touches) {
      if (is_watched(touch)) guard_.watch(touch, std::move(runs_of[touch.get()]));
    }
  }
  guard_.close();
}

void StreamOrderCheck::on_allocate(const AllocationRef& allocation) {
  const Turn* turn = current_turn();
  if (turn == nullptr || turn->is_kernel) return;
  births_[allocation.get()] = std::make_shared<Touch>(Touch{turn->moment, allocation, Use::Allocate});
}

void StreamOrderCheck::on_release(const AllocationRef& allocation) {
  if (allocation->kind == MemoryKind::Piece) return;
  const std::lock_guard lock(mutex_);
  guard_.forget(*allocation);
  released_.push_back(allocation);
  Turn* turn = current_turn();
  if (turn == nullptr || turn->is_kernel || !turn->moment->call) return;

  const auto free = turn->touches.emplace_back(
      std::make_shared<Touch>(Touch{turn->moment, allocation, Use::Free, raw(allocation->start)}));
  marks_.for_each_page(raw(allocation->start), allocation->bytes,
                       [&](uint64_t, MarkedPage& page, const ByteSet&) {
                         for (const Mark& mark : page) {
                           if (!mark.touch->moment->precedes(*turn->moment))
                             turn->report(*free, *mark.touch, free->address);
                         }
                       });
}

void StreamOrderCheck::on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  mark_side(copy.from, copy.extent, from, Use::Read);
  mark_side(copy.to, copy.extent, to, Use::Write);
}

void StreamOrderCheck::on_memset(const Memset& memset, const TransferSide& to) {
  mark_side(memset.to, memset.extent, to, Use::Write);
}

void StreamOrderCheck::mark_side(const Strided& place, const Extent& extent, const TransferSide& side,
                                 Use use) {
  Turn* turn = current_turn();
  if (turn == nullptr || !side.allocation || side.allocation->kind == MemoryKind::Internal) return;
  if (side.allocation->host_can_touch()) {
    const std::lock_guard lock(mutex_);
    guard_.open(*side.allocation);
  }
  Trail trail{turn->touches.emplace_back(
      std::make_shared<Touch>(Touch{turn->moment, side.allocation, use, place.address}))};
  for (uint64_t slice = 0; slice < extent.slices; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row)
      mark(*turn, trail, place.address + slice * place.slice_pitch + row * place.row_pitch, extent.row_bytes);
  }
}

void StreamOrderCheck::on_reach(const AllocationRef& allocation, const Storage& /*storage*/) {
  if (!allocation->host_can_touch()) return;
  const std::lock_guard lock(mutex_);
  guard_.open(*allocation);
}

void StreamOrderCheck::on_access(const AccessEvent& event) {
  const Object& object = event.region.object;
  if (!object.allocation || object.allocation->kind == MemoryKind::Internal) return;
  Turn* turn = current_turn();
  if (turn == nullptr) return;
  Trail& trail = trail_of(*turn, event);
  // Neighbouring lanes' runs are joined first, which is most of the work saved.
  const uint64_t base = object.start - event.region.storage_offset;
  uint64_t start = 0;
  uint64_t end = 0;
  event.for_each_run([&](uint64_t offset, uint64_t bytes) {
    if (offset < start || offset > end) {
      mark(*turn, trail, base + start, end - start);
      start = end = offset;
    }
    end = std::max(end, offset + bytes);
  });
  mark(*turn, trail, base + start, end - start);
  draft_if_worthwhile(*turn, trail);
}

StreamOrderCheck::Trail& StreamOrderCheck::trail_of(Turn& turn, const AccessEvent& event) {
  if (event.op.site >= turn.by_site.size()) turn.by_site.resize(event.op.site + 1);
  const AllocationRef& allocation = event.region.object.allocation;
  Trail*& trail = turn.by_site[event.op.site];
  if (trail != nullptr && trail->op == &event.op && trail->touch->allocation == allocation) return *trail;
  trail = &turn.trails[{&event.op, allocation.get()}];
  if (!trail->touch) *trail = {new_touch(turn, event), &event.op};
  return *trail;
}

TouchRef StreamOrderCheck::new_touch(Turn& turn, const AccessEvent& event) {
  const OpInfo& info = *event.op.info;
  const Object& object = event.region.object;
  const unsigned lane = event.lanes.first();
  Touch touch{turn.moment,
              object.allocation,
              use_of(event),
              object.start - event.region.storage_offset + event.offset_of(lane),
              event.warp.site(&event.op),
              lane};
  const bool uses_result =
      order_dependence(info, info.routine->def_use.result_is_used(info)) == OrderDependence::AtomicResult;
  touch.polls = touch.use == Use::ReadFlag || uses_result;
  // In managed memory, a sum that only the device's threads take part in is data like any other.
  const bool is_for_device = object.allocation->kind == MemoryKind::Managed && touch.use == Use::Update &&
                             info.scope != MemoryScope::System && !turn.fences_system;
  touch.for_host = touch.is_strong() && object.allocation->host_can_touch() && !is_for_device;

  const std::lock_guard lock(mutex_);
  turn.moment->releases |= info.releases();
  if (touch.for_host && touch.writes() && history_.tell_host(*turn.moment, turn.next_submission))
    guard_.drop_finished();
  return turn.touches.emplace_back(std::make_shared<Touch>(std::move(touch)));
}

void StreamOrderCheck::mark(Turn& turn, Trail& trail, uint64_t address, uint64_t bytes) {
  while (bytes != 0) {
    const uint64_t offset = address % kMarkedPageBytes;
    const uint64_t count = std::min(bytes, kMarkedPageBytes - offset);
    const uint64_t page = (address - trail.draft_address) / kMarkedPageBytes;
    (page < trail.draft.size() ? trail.draft[page] : mark_on(turn, trail, address - offset))
        .add(offset, count);
    address += count;
    bytes -= count;
  }
}

ByteSet& StreamOrderCheck::mark_on(Turn& turn, Trail& trail, uint64_t page_address) {
  if (page_address != trail.page_address || trail.edits != edits_) {
    MarkedPage& page = marks_.page_at(page_address);
    bool is_listed = false;
    size_t index = 0;
    for (; index < page.size() && page[index].touch != trail.touch; ++index)
      is_listed |= page[index].touch->moment == turn.moment;
    if (index == page.size()) {
      page.push_back({trail.touch});
      if (!is_listed) turn.pages.emplace_back(page_address, &page);
    } else {
      ++trail.revisits;
    }
    trail.page_address = page_address;
    trail.edits = edits_;
    trail.page = &page;
    trail.index = index;
  }
  return (*trail.page)[trail.index].bytes;
}

void StreamOrderCheck::draft_if_worthwhile(Turn& turn, Trail& trail) {
  constexpr uint64_t kRevisitsOfEachPage = 8;
  const Allocation& allocation = *trail.touch->allocation;
  const uint64_t pages = allocation.bytes / kMarkedPageBytes + 2;
  if (trail.revisits < kRevisitsOfEachPage * pages || !trail.draft.empty()) return;
  trail.draft_address = raw(allocation.start) - raw(allocation.start) % kMarkedPageBytes;
  trail.draft.resize(pages);
  drafts_.emplace_back(&turn, &trail);
}

void StreamOrderCheck::enter_drafts() {
  for (const auto& [turn, trail] : std::exchange(drafts_, {})) {
    uint64_t address = trail->draft_address;
    for (const ByteSet& bytes : std::exchange(trail->draft, {})) {
      if (!bytes.empty()) mark_on(*turn, *trail, address).add(bytes);
      address += kMarkedPageBytes;
    }
    trail->revisits = 0;
  }
}

void StreamOrderCheck::on_sync(const SyncEvent& event) {
  Turn* turn = event.kind == SyncEvent::Kind::Fence ? current_turn() : nullptr;
  if (turn == nullptr || turn->fences_system) return;
  turn->moment->releases |= event.op->info->scope != MemoryScope::Cta;
  turn->fences_system = event.op->info->scope == MemoryScope::System;
}

void StreamOrderCheck::on_reuse(const Region& region, uint64_t storage_offset, uint64_t bytes) {
  enter_drafts();
  marks_.forget(region.object.start - region.storage_offset + storage_offset, bytes);
  ++edits_;
}

}  // namespace ptxemu::runtime
