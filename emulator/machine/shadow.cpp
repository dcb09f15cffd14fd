#include "emulator/machine/shadow.h"

#include <bit>
#include <cstring>

namespace ptxemu {
namespace {

uint64_t bitmap_bytes(uint64_t bytes) { return (bytes + 63) / 64 * sizeof(uint64_t); }

const Poison kNeverRead{nullptr, Taint::Unwritten};

}  // namespace

Shadow::Shadow(uint64_t bytes, Sharing sharing)
    : bytes_(bytes), sharing_(sharing), bitmap_(bitmap_bytes(bytes)) {}

void Shadow::refresh() {
  if (clean_up_to(bytes_)) return;
  std::unique_lock lock(mutex_, std::defer_lock);
  if (sharing_ == Sharing::ManyThreads) lock.lock();
  clean_prefix_.store(find(clean_prefix_, bytes_, false), std::memory_order_relaxed);
  if (clean_up_to(bytes_)) pages_.clear();
}

void Shadow::reset() {
  std::memset(bitmap_.data(), 0, bitmap_bytes(bytes_));
  clean_prefix_.store(0, std::memory_order_relaxed);
  pages_.clear();
}

uint64_t Shadow::find(uint64_t from, uint64_t end, bool clean) const {
  for (; from < end; from += 64 - from % 64) {
    const uint64_t word = load(words()[from / 64]);
    const uint64_t wanted = (clean ? word : ~word) >> from % 64;
    if (wanted != 0) return std::min(end, from + std::countr_zero(wanted));
  }
  return end;
}

const Poison& Shadow::tag_at(uint64_t offset) const {
  const auto page = pages_.find(offset / kPageBytes);
  return page == pages_.end() ? kNeverRead : page->second.tags[page->second.choice[offset % kPageBytes]];
}

Poison Shadow::read(uint64_t offset, unsigned bytes) const {
  if (clean(offset, bytes)) return {};
  const std::lock_guard lock(mutex_);
  Poison poison;
  for (unsigned i = 0; i < bytes; ++i) {
    if (clean(offset + i, 1)) continue;
    const Poison& tag = tag_at(offset + i);
    if (tag.taint > poison.taint) poison = tag.on(1U << i);
    if (tag.taint == poison.taint) poison.bytes |= 1U << i;
  }
  return poison;
}

void Shadow::write(uint64_t offset, unsigned bytes, const Poison& poison) {
  mark_clean(offset, bytes);
  if (!poison) return;
  const std::lock_guard lock(mutex_);
  for (unsigned rest = poison.bytes & byte_mask(bytes); rest != 0;) {
    const unsigned first = std::countr_zero(rest);
    const unsigned run = std::countr_one(rest >> first);
    soil(offset + first, run, poison);
    rest &= ~0U << (first + run);
  }
}

uint8_t Shadow::Page::choice_for(const Poison& tag) {
  for (size_t i = tags.size(); i-- > 0;) {
    if (tags[i].same_origin(tag)) return i;
  }
  if (tags.size() < kPageBytes) {
    tags.push_back(tag);
    return tags.size() - 1;
  }
  // The bytes about to be tagged have let go of theirs, so a page that is not all of one use has a spare.
  std::array<bool, kPageBytes> used{true};
  for (const uint8_t index : choice) used[index] = true;
  const size_t spare =
      std::min<size_t>(std::find(used.begin(), used.end(), false) - used.begin(), kPageBytes - 1);
  tags[spare] = tag;
  return spare;
}

void Shadow::soil(uint64_t offset, uint64_t bytes, const Poison& tag) {
  each_word(offset, bytes, [](uint64_t& word, uint64_t bits) {
    if ((load(word) & bits) != 0) std::atomic_ref(word).fetch_and(~bits, std::memory_order_relaxed);
    return true;
  });
  if (offset < clean_prefix_) clean_prefix_ = offset;

  const bool plain = tag.same_origin(kNeverRead);
  for (const uint64_t end = offset + bytes; offset < end;) {
    const uint64_t here = std::min(end - offset, kPageBytes - offset % kPageBytes);
    if (!plain || pages_.contains(offset / kPageBytes)) {
      Page& page = pages_[offset / kPageBytes];
      uint8_t* choices = &page.choice[offset % kPageBytes];
      std::fill_n(choices, here, 0);
      if (!plain) std::fill_n(choices, here, page.choice_for(tag));
    }
    offset += here;
  }
}

void Shadow::copy(uint64_t to, const Shadow& source, uint64_t from, uint64_t bytes) {
  struct Run {
    uint64_t offset, bytes;
    Poison tag;
  };
  // Gathered first, since the source may be this shadow.
  std::vector<Run> runs;
  const uint64_t end = from + bytes;
  for (uint64_t at = source.find(from, end, false); at < end; at = source.find(at, end, false)) {
    const std::lock_guard lock(source.mutex_);
    for (const uint64_t stop = source.find(at, end, true); at < stop;) {
      const auto page = source.pages_.lower_bound(at / kPageBytes);
      const uint64_t tagged_from = page == source.pages_.end() ? stop : page->first * kPageBytes;
      const uint64_t next = std::clamp(tagged_from, at + 1, stop);
      const Poison& tag = source.tag_at(at);
      if (runs.empty() || runs.back().offset + runs.back().bytes != at - from ||
          !runs.back().tag.same_origin(tag)) {
        runs.push_back({at - from, 0, tag});
      }
      runs.back().bytes += next - at;
      at = next;
    }
  }
  uint64_t done = 0;
  for (const Run& run : runs) {
    mark_clean(to + done, run.offset - done);
    const std::lock_guard lock(mutex_);
    soil(to + run.offset, run.bytes, run.tag);
    done = run.offset + run.bytes;
  }
  mark_clean(to + done, bytes - done);
}

}  // namespace ptxemu
