#include "replay/replay_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "emulator/common/address_map.h"

namespace ptxemu::capture {
namespace {

// Calls `visit` with the address of each row on two sides.
template <class Visit>
void each_row(const Strided& to, const Strided& from, const Extent& extent, Visit visit) {
  for (uint64_t slice = 0; slice < extent.slices && extent.row_bytes != 0; ++slice) {
    for (uint64_t row = 0; row < extent.rows; ++row) {
      visit(to.address + slice * to.slice_pitch + row * to.row_pitch,
            from.address + slice * from.slice_pitch + row * from.row_pitch);
    }
  }
}

}  // namespace

Result<void> ReplayMemory::allocate(Id id) {
  const Allocation& captured = capture_.allocations()[id];
  // The constant space has one place in the emulator, and a GPU keeps it elsewhere.
  const bool moves =
      captured.kind == MemoryKind::Constant && space_at(raw(captured.start)) != ptx::Space::Const;
  const auto made = captured.kind == MemoryKind::Piece
                        ? memory_.add_piece(captured.start, captured.bytes, captured.call)
                    : moves ? memory_.allocate(captured)
                            : memory_.allocate_at(captured.start, captured);
  if (made) {
    live_[id] = *made;
    if (moves) moved_[raw(captured.start)] = id;
    return {};
  }
  // A kernel that ran here has made it already.
  if (AllocationRef piece = memory_.find_piece(captured.start); piece && captured.kind == MemoryKind::Piece) {
    live_[id] = std::move(piece);
    return {};
  }
  return Error{made.error().kind,
               {},
               fmt::format("cannot place the {} bytes that {} has at {:#x}: {}", captured.bytes,
                           capture_.folder(), raw(captured.start), made.error().message)};
}

void ReplayMemory::release(Id id, const HostCallRef& call) {
  const auto live = live_.extract(id);
  if (!live) return;
  const Allocation& allocation = *live.mapped();
  if (allocation.kind != MemoryKind::Piece)
    current_ -= Range(raw(allocation.start), raw(allocation.start + allocation.bytes));
  moved_.erase(raw(capture_.allocations()[id].start));
  last_seen_.erase(id);
  compared_.erase(id);
  memory_.release(live.mapped(), call);
}

Strided ReplayMemory::relocated(Strided side) const {
  const auto after = moved_.upper_bound(side.address);
  if (after == moved_.begin()) return side;
  const auto [start, id] = *std::prev(after);
  const Allocation& moved = *live_.at(id);
  if (side.address - start < moved.bytes) side.address += raw(moved.start) - start;
  return side;
}

// Boost's `&` would copy the whole set.
ReplayMemory::Addresses ReplayMemory::current_in(const Range& range) const {
  Addresses part;
  boost::icl::add_intersection(part, current_, range);
  return part;
}

void ReplayMemory::invalidate() {
  current_.clear();
  was_invalidated_ = true;
}

// Bytes that a skipped launch wrote still look unwritten, and must not be reported on their way to the host.
bool ReplayMemory::knows_poison_of(const Copy& download) const {
  bool known = true;
  if (!was_invalidated_ || !memory_.holds(download.from, download.extent)) return known;
  each_row(download.from, {}, download.extent, [&](uint64_t row, uint64_t) {
    known &= boost::icl::contains(current_, Range(row, row + download.extent.row_bytes));
  });
  return known;
}

void ReplayMemory::copy(const Copy& captured, bool moves) {
  const Copy copy{relocated(captured.to), relocated(captured.from), captured.extent, captured.call};
  const bool is_download = !side(copy.to).allocation;
  if (is_download && !side(copy.from).allocation) moves = false;
  if (!moves || (is_download && !knows_poison_of(copy))) {
    for (MemoryListener* listener : memory_.listeners())
      listener->on_copy(copy, side(copy.to), side(copy.from));
    return;
  }
  if (!memory_.copy_without_host(copy) || is_download) return;
  const uint64_t bytes = copy.extent.row_bytes;
  each_row(copy.to, copy.from, copy.extent, [&](uint64_t to, uint64_t from) {
    const Addresses carried = current_in(Range(from, from + bytes));
    current_ -= Range(to, to + bytes);
    for (const Range& part : carried) current_ += Range(part.lower() - from + to, part.upper() - from + to);
  });
}

void ReplayMemory::set(const Memset& captured, bool moves) {
  Memset memset = captured;
  memset.to = relocated(captured.to);
  const TransferSide to = side(memset.to);
  if (!to.allocation) return;  // it was the host's memory, which is not here
  if (!moves) {
    for (MemoryListener* listener : memory_.listeners()) listener->on_memset(memset, to);
  } else if (memory_.set(memset)) {
    each_row(memset.to, {}, memset.extent,
             [&](uint64_t row, uint64_t) { current_ -= Range(row, row + memset.extent.row_bytes); });
  }
}

Result<void> ReplayMemory::restore(const Buffer& buffer) {
  const DeviceMemory::Mapping live = mapping(buffer.allocation);
  if (!live) {
    return Error{ErrorKind::BadInput,
                 {},
                 capture_.folder() + " is damaged: a launch uses memory that is not allocated"};
  }
  memory_.mark_pool(live.allocation, buffer.is_pool);
  memory_.protect(live.allocation, buffer.protected_ranges);
  const auto stored = capture_.memory(buffer.allocation, buffer.before);
  if (!stored) return stored.error();

  Result<void> done = take_host_writes(buffer, *stored, *live.storage);
  const uint64_t base = raw(live.allocation->start);
  const Range whole(base, base + stored->bytes);
  for (const Range& stale : Addresses(whole) - current_in(whole)) {
    if (done) done = restore_range(*stored, *live.storage, stale.lower() - base, stale.upper() - base);
    changes_.note_change(stale.lower(), boost::icl::length(stale));
  }
  if (live.allocation->host_can_touch())
    restore_poison(stored->unwritten, 0, *live.storage, 0, stored->bytes);
  if (done && current_in(whole).empty() && !refill_)
    std::ranges::copy(stored->pages, compared_pages(buffer.allocation, *live.allocation).begin());
  return done;
}

std::vector<std::optional<Blob>>& ReplayMemory::compared_pages(Id id, const Allocation& live) {
  std::vector<std::optional<Blob>>& pages = compared_[id];
  pages.resize(pages_of(live.bytes));
  for (const auto& [offset, bytes] : changes_.changes_in(live))
    std::ranges::fill(std::span(pages).subspan(offset / kPageBytes, pages_of(bytes)), std::nullopt);
  changes_.forget_changes_in(live);
  return pages;
}

Result<bool> ReplayMemory::matches(const Buffer& buffer) {
  const DeviceMemory::Mapping live = mapping(buffer.allocation);
  if (buffer.after == Blob::None || !live) return true;
  const auto stored = capture_.memory(buffer.allocation, buffer.after);
  if (!stored) return stored.error();
  std::vector<std::optional<Blob>>& compared = compared_pages(buffer.allocation, *live.allocation);
  const std::byte* ours = live.storage->data();
  std::vector<std::byte> page;
  auto run = stored->unwritten.begin();
  for (uint64_t index = 0; index < compared.size(); ++index) {
    if (compared[index] == stored->pages[index]) continue;
    const uint64_t offset = index * kPageBytes;
    page.resize(std::min(kPageBytes, stored->bytes - offset));
    if (auto read = capture_.read(*stored, offset, page); !read) return read.error();
    if (std::memcmp(page.data(), ours + offset, page.size()) == 0) {
      compared[index] = stored->pages[index];
      continue;
    }
    for (uint64_t at = offset; at < offset + page.size(); ++at) {
      while (run != stored->unwritten.end() && run->offset + run->bytes <= at) ++run;
      const bool unwritten = run != stored->unwritten.end() && run->offset <= at;
      if (!unwritten && page[at - offset] != ours[at]) return false;
    }
  }
  return true;
}

Result<void> ReplayMemory::restore_range(const Capture::Memory& stored, const Storage& storage,
                                         uint64_t start, uint64_t end) {
  if (auto read = capture_.read(stored, start, {storage.data() + start, end - start}); !read) return read;
  restore_poison(stored.unwritten, 0, storage, start, end);
  return {};
}

// Bytes that are unwritten already keep their history.
void ReplayMemory::restore_poison(std::span<const Shadow::Run> unwritten, uint64_t shift,
                                  const Storage& storage, uint64_t start, uint64_t end) {
  Shadow* shadow = storage.shadow();
  const uint64_t from = start + shift;
  const uint64_t to = end + shift;
  auto run = std::ranges::partition_point(
      unwritten, [&](const Shadow::Run& it) { return it.offset + it.bytes <= from; });
  for (; run != unwritten.end() && run->offset < to; ++run) {
    const uint64_t first = std::max(run->offset, from) - shift;
    const uint64_t stop = std::min(run->offset + run->bytes, to) - shift;
    if (refill_) fill_bytes({storage.data() + first, stop - first}, *refill_, first);
    if (shadow == nullptr || !tracks_unwritten_) continue;
    shadow->mark_clean(start, first - start);
    const std::vector<Shadow::Run> already = shadow->unwritten(first, stop);
    if (already.size() != 1 || already.front().bytes != stop - first)
      shadow->mark_unwritten(first, stop - first);
    start = stop;
  }
  if (shadow != nullptr) shadow->mark_clean(start, end - start);
}

bool ReplayMemory::restore(const Tensor& tensor, std::span<const std::byte> packed,
                           std::span<const Shadow::Run> unwritten) {
  const Tensor::Span span = tensor.span();
  const DeviceMemory::Mapping live = memory_.map_whole(span.start);
  if (!live || !object_of(live.allocation).holds(span.start, span.bytes)) return true;
  const uint64_t base = raw(live.allocation->start);
  bool is_same = true;
  uint64_t position = 0;
  tensor.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    const Range run(at, at + count * tensor.element_bytes());
    std::byte* data = live.storage->data();
    // The host writes pinned and managed memory unseen.
    for (const Range& stale :
         live.allocation->host_can_touch() ? Addresses(run) : Addresses(run) - current_in(run)) {
      changes_.note_change(stale.lower(), boost::icl::length(stale));
      std::copy_n(&packed[position + (stale.lower() - at)], boost::icl::length(stale),
                  data + (stale.lower() - base));
      restore_poison(unwritten, position - (at - base), *live.storage, stale.lower() - base,
                     stale.upper() - base);
    }
    is_same &=
        !unwritten.empty() || std::memcmp(data + (at - base), &packed[position], run.upper() - at) == 0;
    position += run.upper() - at;
  });
  return is_same;
}

void ReplayMemory::keep(const Tensor& output) {
  output.each_run([&](uint64_t, uint64_t at, uint64_t count) {
    current_ += Range(at, at + count * output.element_bytes());
  });
}

void ReplayMemory::skip(const CapturedCall& call) {
  LibraryEvent event{call.call, call.operation};
  for (const Tensor& tensor : call.operation.tensors) {
    const auto [start, bytes] = event.places.emplace_back(TensorPlace{tensor.span()}).span;
    if (tensor.role == Tensor::Role::Output && start + bytes > start) current_ -= Range(start, start + bytes);
  }
  was_invalidated_ = true;
  for (MemoryListener* listener : memory_.listeners()) listener->on_library_end(event);
}

// The host writes pinned and managed memory unseen: what changed between two launches was its doing.
Result<void> ReplayMemory::take_host_writes(const Buffer& buffer, const Capture::Memory& stored,
                                            const Storage& storage) {
  const auto seen = last_seen_.find(buffer.allocation);
  if (seen == last_seen_.end() || seen->second == buffer.before) return {};
  const auto earlier = capture_.memory(buffer.allocation, seen->second);
  if (!earlier) return earlier.error();
  std::vector<std::byte> was;
  std::vector<std::byte> is;
  for (uint64_t page = 0; page < stored.pages.size(); ++page) {
    if (stored.pages[page] == earlier->pages[page]) continue;
    const uint64_t offset = page * kPageBytes;
    was.resize(std::min(kPageBytes, stored.bytes - offset));
    is.resize(was.size());
    if (auto read = capture_.read(*earlier, offset, was); !read) return read;
    if (auto read = capture_.read(stored, offset, is); !read) return read;
    for (size_t i = 0; i < is.size(); ++i) {
      if (is[i] != was[i]) storage.data()[offset + i] = is[i];
    }
  }
  return {};
}

void ReplayMemory::keep(const Buffer& buffer) {
  // The host may write it unseen from here on.
  if (const DeviceMemory::Mapping live = mapping(buffer.allocation);
      live && live.allocation->host_can_touch())
    restore_poison({}, 0, *live.storage, 0, live.allocation->bytes);
  const AllocationRef live = allocation(buffer.allocation);
  if (!live || buffer.after == Blob::None) return;
  current_ += Range(raw(live->start), raw(live->start + live->bytes));
  if (live->host_can_touch()) last_seen_[buffer.allocation] = buffer.after;
}

AllocationRef ReplayMemory::allocation(Id id) const {
  const auto found = live_.find(id);
  return found != live_.end() ? found->second : nullptr;
}

bool ReplayMemory::is_captured(const Allocation& allocation) const {
  return std::ranges::any_of(live_, [&](const auto& entry) { return entry.second.get() == &allocation; });
}

DeviceMemory::Mapping ReplayMemory::mapping(Id id) const {
  const AllocationRef live = allocation(id);
  DeviceMemory::Mapping whole = live ? memory_.map_whole(raw(live->start)) : DeviceMemory::Mapping{};
  return whole.allocation == live ? whole : DeviceMemory::Mapping{};
}

}  // namespace ptxemu::capture
