#include "runtime/core/order/check.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "emulator/machine/exec/warp.h"
#include "emulator/machine/memory/region.h"
#include "runtime/core/order/thread_hooks.h"
#include "runtime/core/order/wording.h"

namespace ptxemu::runtime {

// A touch that is still growing, and the mark that it added to last.
struct StreamOrderCheck::MarkCursor {
  TouchRef touch;
  const Op* op = nullptr;
  uint64_t page_address = 0;
  uint64_t edits = 0;
  MarkedPage* page = nullptr;
  size_t index = 0;

  // A gather keeps coming back to pages, and looking each up is slow. So it marks a plain array instead,
  // which flush_dense() moves to the pages.
  uint64_t revisits = 0;
  uint64_t dense_address = 0;
  std::vector<ByteSet> dense;
};

// An operation while it runs.
struct StreamOrderCheck::RunningOperation {
  std::shared_ptr<OperationTime> time;
  bool is_kernel = false;
  uint64_t oldest_pending = 0;
  uint64_t next_submission = 0;
  std::map<std::pair<const Op*, const Allocation*>, MarkCursor> cursors;
  std::vector<MarkCursor*> by_site;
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

// Whether the two are the ends of a flag, which is meant to be unordered. One end may be a copy, which has no
// instruction: that is how a host talks to a running kernel through device memory.
bool signals(const Touch& setter, const Touch& reader) {
  if (!setter.writes() || (!setter.is_kernels() && !reader.is_kernels())) return false;
  if (!setter.is_kernels()) return reader.use == Use::ReadFlag;
  if (!reader.is_kernels()) return setter.use == Use::SetFlag && reader.use == Use::Read;
  return setter.is_strong() && reader.polls;
}

bool conflict(const Touch& other, const Touch& mine) {
  if (!other.writes() && !mine.writes()) return false;
  if ((other.is_strong() && mine.is_strong()) || signals(other, mine) || signals(mine, other)) return false;
  // Operations overlap in time only when one has stalled, most likely to wait for the other.
  return !other.time->precedes(*mine.time) && other.time->ended < mine.time->started;
}

// Before it has ended, that is.
bool lets_dependents_start(const Touch& kernel) {
  const auto triggers = [](const OpInfo& op) { return op.is(Opcode::Griddepcontrol) && !op.has(Flag::Wait); };
  return kernel.is_kernels() && std::ranges::any_of(kernel.accesses.front().site.launch->program->routines,
                                                    [&](const Routine& routine) {
                                                      return std::ranges::any_of(routine.infos, triggers);
                                                    });
}

// Whether `other`'s mark can go where `mine`, which is ordered after it, covers it. That is so if any later
// access that conflicts with `other` also conflicts with `mine`.
bool subsumes(const Touch& mine, const Touch& other) {
  // A kernel's plain write conflicts with everything. A copy's write does not: it may be setting a flag.
  if (mine.use != other.use) return mine.use == Use::Write && mine.is_kernels();
  return !other.is_strong() || mine.is_kernels() == other.is_kernels();
}

}  // namespace

StreamOrderCheck::StreamOrderCheck(FindingLog& log) : log_(log), guard_(mutex_, log) {}

StreamOrderCheck::RunningOperation*& StreamOrderCheck::running_here() {
  thread_local RunningOperation* running = nullptr;
  return running;
}

void StreamOrderCheck::stop_guarding() {
  const std::lock_guard lock(mutex_);
  guard_.stop();
}

// A program whose calls all come from its first thread is spared the hooks.
void StreamOrderCheck::on_host_call() {
  thread_local const bool is_first_thread = gettid() == getpid();
  static std::once_flag once;
  if (is_first_thread || running_here() != nullptr) return;
  std::call_once(once, [this] {
    if (!can_follow_threads()) return;
    guard_.prepare();
    install_thread_hooks();
    start_epochs();
  });
}

void StreamOrderCheck::on_start(Operation& operation, uint64_t oldest_pending, uint64_t next_submission) {
  const std::lock_guard lock(mutex_);
  const bool is_closed = order_.is_closed_from(oldest_pending);
  operation.time = order_.start(operation);
  if (operation.work == Work::HostFunction) {
    // A host function may tell any host thread that what came before it is done.
    if (order_.note_host_wait(*operation.time, next_submission)) guard_.drop_finished();
    return;
  }
  flush_dense();
  // If all earlier work is ordered before all that is to come, no mark is needed. But a kernel that has
  // signalled the host counts as done while it is only set aside, and still uses its marks.
  if (is_closed && running_count_ == 0) {
    marks_.clear();
    allocations_.clear();
  }
  for (const AllocationRef& allocation : std::exchange(released_, {})) {
    marks_.forget(raw(allocation->start), allocation->bytes);
    if (running_count_ == 0) marks_.prune(raw(allocation->start), allocation->bytes);
    allocations_.erase(allocation.get());
  }
  ++edits_;
  has_interleaved_ = running_count_++ != 0;
  running_here() =
      new RunningOperation{operation.time, operation.work == Work::Kernel, oldest_pending, next_submission};
  HostGuard::thread_is_device() = true;
}

void StreamOrderCheck::on_end(Operation& operation) {
  const std::unique_ptr<RunningOperation> running(std::exchange(running_here(), nullptr));
  HostGuard::thread_is_device() = false;
  std::unique_lock lock(mutex_);
  order_.end(*operation.time);
  // A host function may have waited for any thread, and so for all that the host has.
  if (!running) return order_.follow_host(*operation.time);
  flush_dense();
  --running_count_;
  ++edits_;
  follow_flags(*running);
  for (const TouchRef& touch : running->touches) {
    const auto allocated = allocations_.find(touch->allocation.get());
    if (allocated != allocations_.end() && !allocated->second->time->precedes(*running->time) &&
        !operation.waits_unseen)
      running->report(*touch, *allocated->second, touch->address);
  }
  if (!running->time->may_overtake.empty()) compare_early_accesses(*running);
  guard(*running);
  for (const auto& [address, page] : running->pages) compare(*running, address, *page);
  lock.unlock();
  for (const Finding& finding : running->findings) log_.record(finding);
}

void StreamOrderCheck::on_host_wait(const Operations& operations, Progress progress,
                                    uint64_t next_submission) {
  const std::lock_guard lock(mutex_);
  bool is_new = false;
  for (const OperationRef& operation : operations)
    is_new |=
        operation && order_.note_host_wait(*operation->time, next_submission, progress == Progress::Done);
  if (is_new) guard_.drop_finished();
}

void StreamOrderCheck::on_chance_wait(const Operations& operations, uint64_t next_submission) {
  const std::lock_guard lock(mutex_);
  for (const OperationRef& operation : operations) order_.note_chance_wait(*operation->time, next_submission);
  guard_.drop_finished();
}

// An operation that reads a flag is ordered after what came before the flag's setter, and after the setter
// itself if that fenced or is a copy.
void StreamOrderCheck::follow_flags(RunningOperation& running) {
  if (std::ranges::any_of(running.touches,
                          [](const TouchRef& touch) { return touch->for_host && touch->polls; }))
    order_.follow_host(*running.time);
  if (std::ranges::none_of(running.touches,
                           [](const TouchRef& touch) { return touch->polls || !touch->is_kernels(); }))
    return;
  for (const auto& [address, page] : running.pages) {
    for (const Mark& other : *page) {
      const OperationTime& setter = *other.touch->time;
      if (!other.touch->writes() || setter.precedes(*running.time)) continue;
      const bool saw_it = std::ranges::any_of(*page, [&](const Mark& mine) {
        return mine.touch->time == running.time && signals(*other.touch, *mine.touch) &&
               mine.bytes.first_shared_with(other.bytes);
      });
      if (saw_it) running.time->follow(other.touch->time, setter.releases || !other.touch->is_kernels());
    }
  }
}

// A dependent launch may start once the kernel before it has said so, and sees what that wrote only after its
// wait.
void StreamOrderCheck::compare_early_accesses(RunningOperation& running) {
  for (const TouchRef& mine : running.touches) {
    for (const FirstAccess& access : mine->accesses) {
      if (!access.is_early || mine->is_strong()) continue;
      ByteSet byte;
      byte.add(access.address % kMarkedPageBytes, 1);
      for (const Mark& other : marks_.page_at(access.address)) {
        const Touch& theirs = *other.touch;
        if (std::ranges::count(running.time->may_overtake, theirs.time->started) != 0 &&
            theirs.time->known_from > running.time->submission && other.bytes.first_shared_with(byte) &&
            (theirs.writes() || (mine->writes() && lets_dependents_start(theirs))) &&
            running.reported.insert(mine.get()).second)
          running.findings.push_back(early_launch_finding(theirs, *mine, access));
      }
    }
  }
}

void StreamOrderCheck::compare(RunningOperation& running, uint64_t address, MarkedPage& page) {
  const auto is_own = [&](const Mark& mark) { return mark.touch->time == running.time; };
  const auto own = has_interleaved_ ? std::ranges::find_if(page, is_own)
                                    : std::find_if_not(page.rbegin(), page.rend(), is_own).base();
  bool drops_some = false;
  for (Mark& other : page) {
    // Launches that each write a column leave many marks on a page, and looking into one misses the cache.
    if (std::none_of(own, page.end(), [&](const Mark& mine) { return mine.bytes.may_meet(other.bytes); }))
      continue;
    const OperationTime& time = *other.touch->time;
    if (&time == running.time.get() || time.ended == OperationTime::kNever) continue;
    bool is_needed = time.known_from > running.oldest_pending;
    for (auto mine = own; mine != page.end() && is_needed; ++mine) {
      if (!mine->touch || mine->touch->time != running.time) continue;
      if (conflict(*other.touch, *mine->touch)) {
        if (const auto byte = mine->bytes.first_shared_with(other.bytes))
          running.report(*mine->touch, *other.touch, address + *byte);
      } else if (time.precedes(*running.time) && subsumes(*mine->touch, *other.touch)) {
        is_needed = other.bytes.remove(mine->bytes);
      }
    }
    if (!is_needed) other.touch.reset();
    drops_some |= !is_needed;
  }
  if (drops_some) std::erase_if(page, [](const Mark& mark) { return !mark.touch; });
}

void StreamOrderCheck::guard(const RunningOperation& running) {
  const auto is_watched = [&](const TouchRef& touch) {
    return touch->time == running.time && touch->allocation->host_can_touch() && !touch->for_host;
  };
  if (running.time->is_pending() && std::ranges::any_of(running.touches, is_watched)) {
    auto pages = running.pages;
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
    for (const TouchRef& touch : running.touches) {
      if (is_watched(touch)) guard_.watch(touch, std::move(runs_of[touch.get()]));
    }
  }
  guard_.close();
}

void StreamOrderCheck::on_allocate(const AllocationRef& allocation) {
  if (allocation->host_can_touch()) guard_.prepare();
  const RunningOperation* running = running_here();
  if (running == nullptr || running->is_kernel) return;
  allocations_[allocation.get()] = std::make_shared<Touch>(Touch{running->time, allocation, Use::Allocate});
}

void StreamOrderCheck::on_release(const AllocationRef& allocation) {
  if (allocation->kind == MemoryKind::Piece) return;
  const std::lock_guard lock(mutex_);
  guard_.forget(*allocation);
  released_.push_back(allocation);
  RunningOperation* running = running_here();
  if (running == nullptr || running->is_kernel || !running->time->call) return;

  const auto free = running->touches.emplace_back(
      std::make_shared<Touch>(Touch{running->time, allocation, Use::Free, raw(allocation->start)}));
  marks_.for_each_page(raw(allocation->start), allocation->bytes,
                       [&](uint64_t, MarkedPage& page, const ByteSet&) {
                         for (const Mark& mark : page) {
                           if (!mark.touch->time->precedes(*running->time))
                             running->report(*free, *mark.touch, free->address);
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

void StreamOrderCheck::on_library_end(const LibraryEvent& event) {
  RunningOperation* running = running_here();
  for (size_t i = 0; i < event.places.size() && running != nullptr; ++i) {
    const Tensor& tensor = event.operation.tensors[i];
    const TensorPlace& place = event.places[i];
    if (!place.allocation || place.problem) continue;
    const Use use = tensor.role == Tensor::Role::Input ? Use::Read : Use::Write;
    Touch touch{running->time, place.allocation, use, place.span.start};
    if (tensor.as_in_script) touch.operand = {tensor.name, {}, tensor.as_in_script};
    MarkCursor cursor{running->touches.emplace_back(std::make_shared<Touch>(std::move(touch)))};
    tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
      mark(*running, cursor, at, count * tensor.element_bytes());
    });
  }
}

void StreamOrderCheck::mark_side(const Strided& place, const Extent& extent, const TransferSide& side,
                                 Use use) {
  RunningOperation* running = running_here();
  if (running == nullptr || !side.allocation || side.allocation->kind == MemoryKind::Internal) return;
  if (side.allocation->host_can_touch()) {
    const std::lock_guard lock(mutex_);
    guard_.open(*side.allocation);
  }
  MarkCursor cursor{running->touches.emplace_back(
      std::make_shared<Touch>(Touch{running->time, side.allocation, use, place.address}))};
  for (uint64_t slice = 0; slice < extent.slices; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row)
      mark(*running, cursor, place.address + slice * place.slice_pitch + row * place.row_pitch,
           extent.row_bytes);
  }
}

void StreamOrderCheck::on_reach(const AllocationRef& allocation, const Storage& /*storage*/) {
  if (!allocation->host_can_touch()) return;
  const std::lock_guard lock(mutex_);
  guard_.open(*allocation);
}

void StreamOrderCheck::on_footprints(std::span<const Footprint> footprints) {
  RunningOperation* running = running_here();
  for (const Footprint& footprint : running != nullptr ? footprints : footprints.first(0)) {
    if (footprint.allocation->kind == MemoryKind::Internal) continue;
    const Use use = footprint.kind == AccessKind::Read    ? Use::Read
                    : footprint.kind == AccessKind::Write ? Use::Write
                                                          : Use::Update;
    Touch touch{running->time, footprint.allocation, use, footprint.first_accesses.front()->address};
    for (const FirstAccess* first : footprint.first_accesses) touch.accesses.push_back(*first);
    MarkCursor cursor{running->touches.emplace_back(std::make_shared<Touch>(std::move(touch)))};
    footprint.bytes.for_each_page([&](uint64_t number, const ByteMap::Page& bits) {
      mark_on(*running, cursor, number * kMarkedPageBytes).add(bits);
    });
    for (const FirstAccess* first : footprint.first_accesses) {
      if (footprint.bytes.find(first->address / kMarkedPageBytes) == nullptr)
        mark(*running, cursor, first->address, 1);
    }
  }
}

void StreamOrderCheck::on_access(const AccessEvent& event) {
  const Object& object = event.region.object;
  if (!object.allocation || object.allocation->kind == MemoryKind::Internal) return;
  RunningOperation* running = running_here();
  if (running == nullptr) return;
  MarkCursor& cursor = cursor_of(*running, event);
  // Neighbouring lanes' runs are joined first, which is most of the work saved.
  const uint64_t base = object.start - event.region.storage_offset;
  uint64_t start = 0;
  uint64_t end = 0;
  event.for_each_run([&](uint64_t offset, uint64_t bytes) {
    if (offset < start || offset > end) {
      mark(*running, cursor, base + start, end - start);
      start = end = offset;
    }
    end = std::max(end, offset + bytes);
  });
  mark(*running, cursor, base + start, end - start);
  go_dense_if_worthwhile(*running, cursor);
}

StreamOrderCheck::MarkCursor& StreamOrderCheck::cursor_of(RunningOperation& running,
                                                          const AccessEvent& event) {
  if (event.op.site >= running.by_site.size()) running.by_site.resize(event.op.site + 1);
  const AllocationRef& allocation = event.region.object.allocation;
  MarkCursor*& cursor = running.by_site[event.op.site];
  if (cursor != nullptr && cursor->op == &event.op && cursor->touch->allocation == allocation) return *cursor;
  cursor = &running.cursors[{&event.op, allocation.get()}];
  if (!cursor->touch) *cursor = {new_touch(running, event), &event.op};
  return *cursor;
}

TouchRef StreamOrderCheck::new_touch(RunningOperation& running, const AccessEvent& event) {
  const OpInfo& info = *event.op.info;
  const Object& object = event.region.object;
  const unsigned lane = event.lanes.first();
  const uint64_t address = object.start - event.region.storage_offset + event.offset_of(lane);
  Touch touch{running.time,
              object.allocation,
              use_of(event),
              address,
              {FirstAccess::of(event.warp, event.op, lane, address)}};
  const bool uses_result =
      order_dependence(info, info.routine->def_use.result_is_used(info)) == OrderDependence::AtomicResult;
  touch.polls = touch.use == Use::ReadFlag || uses_result;
  // In managed memory, a sum that only the device's threads take part in is data like any other.
  const bool is_for_device = object.allocation->kind == MemoryKind::Managed && touch.use == Use::Update &&
                             info.scope != MemoryScope::System && !running.fences_system;
  touch.for_host = touch.is_strong() && object.allocation->host_can_touch() && !is_for_device;

  const std::lock_guard lock(mutex_);
  running.time->releases |= info.releases();
  if (touch.for_host && touch.writes() && order_.note_host_wait(*running.time, running.next_submission))
    guard_.drop_finished();
  return running.touches.emplace_back(std::make_shared<Touch>(std::move(touch)));
}

void StreamOrderCheck::mark(RunningOperation& running, MarkCursor& cursor, uint64_t address, uint64_t bytes) {
  while (bytes != 0) {
    const uint64_t offset = address % kMarkedPageBytes;
    const uint64_t count = std::min(bytes, kMarkedPageBytes - offset);
    const uint64_t page = (address - cursor.dense_address) / kMarkedPageBytes;
    (page < cursor.dense.size() ? cursor.dense[page] : mark_on(running, cursor, address - offset))
        .add(offset, count);
    address += count;
    bytes -= count;
  }
}

ByteSet& StreamOrderCheck::mark_on(RunningOperation& running, MarkCursor& cursor, uint64_t page_address) {
  if (page_address != cursor.page_address || cursor.edits != edits_) {
    MarkedPage& page = marks_.page_at(page_address);
    bool is_listed = false;
    size_t index = page.size();
    // Its own marks are the last, unless operations have taken turns.
    for (size_t i = page.size(); i-- != 0 && (has_interleaved_ || page[i].touch->time == running.time);) {
      is_listed |= page[i].touch->time == running.time;
      if (page[i].touch == cursor.touch) index = i;
    }
    if (index == page.size()) {
      page.push_back({cursor.touch});
      if (!is_listed) running.pages.emplace_back(page_address, &page);
    } else {
      ++cursor.revisits;
    }
    cursor.page_address = page_address;
    cursor.edits = edits_;
    cursor.page = &page;
    cursor.index = index;
  }
  return (*cursor.page)[cursor.index].bytes;
}

void StreamOrderCheck::go_dense_if_worthwhile(RunningOperation& running, MarkCursor& cursor) {
  constexpr uint64_t kRevisitsOfEachPage = 8;
  const Allocation& allocation = *cursor.touch->allocation;
  const uint64_t pages = allocation.bytes / kMarkedPageBytes + 2;
  if (cursor.revisits < kRevisitsOfEachPage * pages || !cursor.dense.empty()) return;
  cursor.dense_address = raw(allocation.start) - raw(allocation.start) % kMarkedPageBytes;
  cursor.dense.resize(pages);
  dense_cursors_.emplace_back(&running, &cursor);
}

void StreamOrderCheck::flush_dense() {
  for (const auto& [running, cursor] : std::exchange(dense_cursors_, {})) {
    uint64_t address = cursor->dense_address;
    for (const ByteSet& bytes : std::exchange(cursor->dense, {})) {
      if (!bytes.empty()) mark_on(*running, *cursor, address).add(bytes);
      address += kMarkedPageBytes;
    }
    cursor->revisits = 0;
  }
}

void StreamOrderCheck::on_sync(const SyncEvent& event) {
  RunningOperation* running = event.kind == SyncEvent::Kind::Fence ? running_here() : nullptr;
  if (running == nullptr || running->fences_system) return;
  running->time->releases |= event.op->info->scope != MemoryScope::Cta;
  running->fences_system = event.op->info->scope == MemoryScope::System;
}

void StreamOrderCheck::on_reuse(const Region& region, uint64_t storage_offset, uint64_t bytes) {
  flush_dense();
  marks_.forget(region.object.start - region.storage_offset + storage_offset, bytes);
  ++edits_;
}

}  // namespace ptxemu::runtime
