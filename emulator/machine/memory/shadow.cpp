#include "emulator/machine/memory/shadow.h"

#include <bit>
#include <cstring>
#include <utility>

#include "support/bits.h"

namespace ptxemu {
namespace {

uint64_t bitmap_bytes(uint64_t bytes) { return (bytes + 63) / 64 * sizeof(uint64_t); }

const Poison kNeverRead{nullptr, Taint::Unwritten};

// A tag's `sound_bits` are those of each byte that has it.
bool is_same_tag(const Poison& a, const Poison& b) {
  return a.same_origin(b) && a.sound_bits == b.sound_bits;
}

}  // namespace

Shadow::Shadow(uint64_t bytes, Sharing sharing, Pages::Placement placement)
    : bytes_(bytes), sharing_(sharing), bitmap_(bitmap_bytes(bytes), placement) {}

void Shadow::refresh() {
  if (clean_up_to(bytes_)) return;
  const auto lock = guard();
  clean_prefix_.store(find(clean_prefix_, bytes_, false), std::memory_order_relaxed);
  if (clean_up_to(bytes_)) pages_.clear();
}

void Shadow::reset() {
  std::memset(bitmap_.data(), 0, bitmap_bytes(bytes_));
  clean_prefix_.store(0, std::memory_order_relaxed);
  if (!has_had_tags_.load(std::memory_order_relaxed)) return;
  has_had_tags_ = has_had_floats_ = false;
  pages_.clear();
}

bool Shadow::each_clean(uint64_t base, const uint32_t* offsets, LaneMask which, unsigned bytes) const {
  uint64_t clean = ~uint64_t{0};
  for (const unsigned lane : which)
    clean &= load(words()[(base + offsets[lane]) / 64]) >> (base + offsets[lane]) % 64;
  return (~clean & low_bits(bytes)) == 0;
}

void Shadow::mark_each_clean(uint64_t base, const uint32_t* offsets, LaneMask which, unsigned bytes) {
  uint64_t* const bitmap = words();
  const uint64_t ones = low_bits(bytes);
  const bool is_shared = sharing_ == Sharing::ManyThreads;
  if (is_shared && each_clean(base, offsets, which, bytes)) return;
  const auto set = [&](uint64_t& word, uint64_t bits) {
    is_shared ? std::atomic_ref(word).fetch_or(bits, std::memory_order_relaxed) : word |= bits;
  };
  // Neighbours share a word, and one store.
  uint64_t* word = &bitmap[(base + offsets[which.first()]) / 64];
  uint64_t bits = 0;
  for (const unsigned lane : which) {
    uint64_t* const next = &bitmap[(base + offsets[lane]) / 64];
    if (next != word) set(*std::exchange(word, next), std::exchange(bits, 0));
    bits |= ones << (base + offsets[lane]) % 64;
  }
  set(*word, bits);
}

void Shadow::mark_unwritten(uint64_t offset, uint64_t bytes) {
  if (sharing_ == Sharing::ManyThreads || has_had_tags_.load(std::memory_order_relaxed))
    return assign(offset, bytes, kNeverRead);
  each_word(offset, bytes, [](uint64_t& word, uint64_t bits) {
    word &= ~bits;
    return true;
  });
  if (!clean_up_to(offset + 1)) return;
  clean_prefix_.store(offset, std::memory_order_relaxed);
}

void Shadow::assign(uint64_t offset, uint64_t bytes, Poison poison) {
  constexpr uint64_t kLeastInBulk = 4096;
  if (!poison && bytes < kLeastInBulk) return mark_clean(offset, bytes);
  poison.sound_bits = 0;
  const std::lock_guard lock(mutex_);
  if (poison) return mark_poisoned(offset, bytes, poison);
  const uint64_t end = offset + bytes;
  if (clean_up_to(end)) return;
  const uint64_t first_word = (offset + 63) / 64;
  mark_clean(offset, first_word * 64 - offset);
  std::fill(words() + first_word, words() + end / 64, UINT64_MAX);
  mark_clean(end - end % 64, end % 64);
  if (clean_up_to(offset)) clean_prefix_ = end;
  if (clean_up_to(bytes_)) pages_.clear();
}

std::vector<Shadow::TaggedRun> Shadow::poisoned(uint64_t from, uint64_t end) const {
  std::vector<TaggedRun> runs;
  const auto add = [&](uint64_t& at, uint64_t next, const Poison& tag) {
    if (runs.empty() || runs.back().offset + runs.back().bytes != at || !is_same_tag(runs.back().tag, tag))
      runs.push_back({{at, 0}, tag});
    runs.back().bytes += next - at;
    at = next;
  };
  for (uint64_t at = find(from, end, false); at < end; at = find(at, end, false)) {
    const std::lock_guard lock(mutex_);
    const uint64_t stop = find(at, end, true);
    for (auto page = pages_.lower_bound(at / kPageBytes); at < stop; ++page) {
      const uint64_t start = page == pages_.end() ? stop : std::min(stop, page->first * kPageBytes);
      if (at < start) add(at, start, kNeverRead);
      if (at == stop) break;
      const auto& [choice, tags] = page->second;
      while (at < std::min(stop, start + kPageBytes)) {
        const uint8_t chosen = choice[at - start];
        const uint8_t* last = choice.data() + std::min(stop - start, kPageBytes);
        const uint8_t* first = &choice[at - start];
        const bool is_uniform = std::memcmp(first, first + 1, last - first - 1) == 0;
        const uint8_t* other =
            is_uniform ? last : std::find_if(first, last, [&](uint8_t it) { return it != chosen; });
        add(at, start + (other - choice.data()), tags[chosen]);
      }
    }
  }
  return runs;
}

std::vector<Shadow::Run> Shadow::unwritten(uint64_t from, uint64_t end) const {
  std::vector<Run> runs;
  for (const TaggedRun& run : poisoned(from, end)) {
    if (run.tag.taint != Taint::Unwritten) continue;
    if (runs.empty() || runs.back().offset + runs.back().bytes != run.offset) runs.push_back({run.offset, 0});
    runs.back().bytes += run.bytes;
  }
  return runs;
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
  const uint64_t shift = offset % 64;
  const auto word_at = [&](uint64_t at) {
    return std::atomic_ref(words()[at / 64]).load(std::memory_order_acquire);
  };
  const uint64_t bits =
      word_at(offset) >> shift | (shift + bytes > 64 ? word_at(offset + 64) << (64 - shift) : 0);
  const uint8_t soiled = ~bits & byte_mask(bytes);
  if (soiled == 0 || !has_had_tags_) return kNeverRead.on(soiled);

  const auto lock = guard();
  const Poison* worst = nullptr;
  uint64_t affected = 0;
  for (unsigned i = 0; i < bytes; ++i) {
    if (clean(offset + i, 1)) continue;
    const Poison& tag = tag_at(offset + i);
    if (worst == nullptr || tag.taint > worst->taint) {
      worst = &tag;
      affected = 0;
    }
    if (tag.taint == worst->taint) affected |= (0xff & ~tag.sound_bits) << i * 8;
  }
  return worst != nullptr ? Poison(*worst).on_bits(affected) : Poison{};
}

void Shadow::write(uint64_t offset, unsigned bytes, const Poison& poison) {
  mark_clean(offset, bytes);
  if (!poison) return;
  const auto lock = guard();
  if (poison.sound_bits != 0) {
    Poison tag = poison;
    for (unsigned i = 0; i < bytes; ++i) {
      tag.sound_bits = poison.sound_bits >> i * 8 & 0xff;
      if ((poison.bytes >> i & 1) != 0) mark_poisoned(offset + i, 1, tag);
    }
    return;
  }
  for (unsigned rest = poison.bytes & byte_mask(bytes); rest != 0;) {
    const unsigned first = std::countr_zero(rest);
    const unsigned run = std::countr_one(rest >> first);
    mark_poisoned(offset + first, run, poison);
    rest &= ~0U << (first + run);
  }
}

uint8_t Shadow::Page::choice_for(const Poison& tag) {
  for (size_t i = tags.size(); i-- > 0;) {
    if (is_same_tag(tags[i], tag)) return i;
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

void Shadow::mark_poisoned(uint64_t offset, uint64_t bytes, const Poison& tag) {
  const bool plain = is_same_tag(tag, kNeverRead);
  if (!plain && !has_had_tags_) has_had_tags_ = true;
  if (tag.taint < Taint::Unwritten && !has_had_floats_) has_had_floats_ = true;
  each_word(offset, bytes, [](uint64_t& word, uint64_t bits) {
    if ((load(word) & bits) != 0) std::atomic_ref(word).fetch_and(~bits, std::memory_order_release);
    return true;
  });
  if (offset < clean_prefix_) clean_prefix_ = offset;

  auto next = pages_.lower_bound(offset / kPageBytes);
  for (const uint64_t end = offset + bytes; offset < end;) {
    const uint64_t here = std::min(end - offset, kPageBytes - offset % kPageBytes);
    if (!plain || (next != pages_.end() && next->first == offset / kPageBytes)) {
      next = pages_.try_emplace(next, offset / kPageBytes);
      Page& page = next++->second;
      uint8_t* choices = &page.choice[offset % kPageBytes];
      std::fill_n(choices, here, 0);
      if (!plain) std::fill_n(choices, here, page.choice_for(tag));
    }
    offset += here;
  }
}

Shadow::Saved Shadow::save(uint64_t offset, uint64_t bytes) const {
  Saved saved;
  if (clean_up_to(offset + bytes)) return saved;
  saved.words.reserve(bytes / 64 + 2);
  each_word(offset, bytes, [&](uint64_t& word, uint64_t /*bits*/) {
    saved.words.push_back(load(word));
    return true;
  });
  if (has_had_tags_) saved.tags = poisoned(offset, offset + bytes);
  return saved;
}

void Shadow::restore(uint64_t offset, uint64_t bytes, const Saved& saved) {
  if (saved.words.empty()) return mark_clean(offset, bytes);
  const std::lock_guard lock(mutex_);
  mark_poisoned(offset, bytes, kNeverRead);
  const uint64_t* old = saved.words.data();
  each_word(offset, bytes, [&](uint64_t& word, uint64_t bits) {
    word |= *old++ & bits;
    return true;
  });
  for (const TaggedRun& run : saved.tags) mark_poisoned(run.offset, run.bytes, run.tag);
}

void Shadow::copy(uint64_t to, const Shadow& source, uint64_t from, uint64_t bytes) {
  uint64_t done = 0;
  for (const TaggedRun& run : source.poisoned(from, from + bytes)) {
    const uint64_t start = run.offset - from;
    mark_clean(to + done, start - done);
    const std::lock_guard lock(mutex_);
    mark_poisoned(to + start, run.bytes, run.tag);
    done = start + run.bytes;
  }
  mark_clean(to + done, bytes - done);
}

}  // namespace ptxemu
