#include "emulator/machine/survey/cta_bytes.h"

#include <algorithm>
#include <bit>

namespace ptxemu {

template <class OwnersOf>
[[gnu::always_inline]] inline void CtaBytes::mark(const Probe& probe, int64_t offset, uint64_t bytes,
                                                  OwnersOf owners_of, Overlap& overlap) {
  const auto kind = static_cast<unsigned>(probe.kind);
  const uint64_t start = probe.use->origin + offset;
  for (uint64_t address = start; address < start + bytes; address = (address | 63) + 1) {
    const uint64_t number = address / ByteMap::kPageBytes;
    if (last_ == nullptr || last_->number != number || last_->use != probe.use) {
      last_ = &pages_.at(number ^ uint64_t{probe.use->id} << 40, [&](Page& page) {
        page.use = probe.use;
        page.number = number;
      });
    }
    const uint64_t index = address / 64 % kWords;
    const uint64_t bits = ~uint64_t{0} >> (64 - std::min<uint64_t>(start + bytes - address, 64)) << address % 64;
    const Owners owners = owners_of(address / 64 * 64 - start);
    Word& word = last_->words[index];
    if (word.owners == 0) {
      word.owners = owners;
      last_->used |= uint64_t{1} << index;
    } else {
      if (word.owners != owners) word.owners = kUnknown;
      for (unsigned other = 0; other < kAccessKinds; ++other) {
        if ((word.bits[other] & bits) == 0) continue;
        overlap.kinds |= 1U << other;
        overlap.by_others |= word.owners == kUnknown && may_conflict(1U << other | 1U << kind);
      }
    }
    word.bits[kind] |= bits;
    last_->kinds |= 1U << kind;
  }
}

CtaBytes::Overlap CtaBytes::add(const LogEntry& entry, const Probe& probe) {
  Overlap overlap;
  const AccessPattern::Kind shape = entry.pattern->kind;
  if (!entry.lanes.is_one_lane() && (shape == AccessPattern::Kind::OneValue ||
                                     (shape == AccessPattern::Kind::Uniform && probe.kind != AccessKind::Write))) {
    mark(probe, entry.offset, probe.bytes, [](uint64_t) { return kUnknown; }, overlap);
    return overlap;
  }
  const Owners of_warp = (entry.warp() + 1) << 24;
  const Owners of_row = of_warp | probe.bytes << 16;
  entry.for_each_run(probe.bytes, [&](int64_t offset, unsigned first, unsigned count) {
    if (count == 1) return mark(probe, offset, probe.bytes, [&](uint64_t) { return of_warp | first; }, overlap);
    // How far the word is from where lane 0 would be.
    const auto owners_of = [&](uint64_t word) { return of_row | static_cast<uint16_t>(word + first * probe.bytes); };
    mark(probe, offset, count * probe.bytes, owners_of, overlap);
  });
  return overlap;
}

void CtaBytes::add(const Probe& probe, int64_t offset, uint64_t bytes) {
  Overlap ignored;
  mark(probe, offset, bytes, [](uint64_t) { return kUnknown; }, ignored);
}

// Returns whether another CTA's accesses conflict with these.
bool CtaBytes::join(Page& page) {
  std::array<ByteMap, kAccessKinds>& maps = page.use->global->bytes;
  const auto each_word = [&](auto visit) {
    for (uint64_t rest = page.used; rest != 0; rest &= rest - 1) visit(std::countr_zero(rest));
  };
  uint64_t conflicts = 0;
  for (unsigned other = 0; other < kAccessKinds; ++other) {
    const ByteMap::Page* theirs = maps[other].find(page.number);
    for (const unsigned kind : LaneMask{theirs != nullptr ? page.kinds : 0U}) {
      if (may_conflict(1U << other | 1U << kind))
        each_word([&](unsigned index) { conflicts |= page.words[index].bits[kind] & (*theirs)[index]; });
    }
  }
  for (const unsigned kind : LaneMask{page.kinds}) {
    ByteMap::Page& all = maps[kind].page(page.number);
    each_word([&](unsigned index) { all[index] |= page.words[index].bits[kind]; });
  }
  each_word([&](unsigned index) { page.words[index] = {}; });
  page.used = page.kinds = 0;
  return conflicts != 0;
}

void CtaBytes::hand_over(Survey& survey) {
  for (const auto& item : pages_.items()) {
    Page& page = *item.block;
    std::atomic_flag& lock = survey.lock_of_page(page.number);
    while (lock.test_and_set(std::memory_order_acquire)) __builtin_ia32_pause();
    const bool conflicts = join(page);
    lock.clear(std::memory_order_release);
    const Scrutiny scrutiny = page.use->scrutiny;
    if (conflicts && (scrutiny == Scrutiny::Bytes || scrutiny == Scrutiny::Stamps))
      survey.raise(*page.use->global, Scrutiny::Exact);
  }
  pages_.clear();
  last_ = nullptr;
}

}  // namespace ptxemu
