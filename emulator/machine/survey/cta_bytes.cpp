#include "emulator/machine/survey/cta_bytes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "emulator/machine/exec/launch_context.h"

namespace ptxemu {

template <class OwnersOf>
[[gnu::always_inline]] inline uint8_t CtaBytes::mark(ObjectUse& use, AccessKind access, int64_t offset,
                                                     uint64_t bytes, OwnersOf owners_of) {
  const auto kind = static_cast<unsigned>(access);
  uint8_t earlier = 0;
  const uint64_t start = use.origin + offset;
  for (uint64_t address = start; address < start + bytes; address = (address | 63) + 1) {
    const uint64_t number = address / ByteMap::kPageBytes;
    if (last_ == nullptr || last_->number != number || last_->use != &use) {
      last_ = &pages_.at(number ^ uint64_t{use.id} << 40, [&](Page& page) {
        page.use = &use;
        page.number = number;
      });
    }
    const uint64_t index = address / 64 % kWords;
    const uint64_t bits = ~uint64_t{0} >> (64 - std::min<uint64_t>(start + bytes - address, 64))
                                              << address % 64;
    const Owners owners = owners_of(address / 64 * 64 - start);
    Word& word = last_->words[index];
    if (word.owners == 0) {
      word.owners = owners;
      last_->used |= uint64_t{1} << index;
    } else {
      if (word.owners != owners) word.owners = kUnknown;
      for (unsigned other = 0; other < kAccessKinds; ++other) {
        if ((word.bits[other] & bits) == 0) continue;
        earlier |= 1U << other;
        use.is_doubted |= word.owners == kUnknown && may_conflict(1U << other | 1U << kind);
      }
    }
    word.bits[kind] |= bits;
    last_->kinds |= 1U << kind;
  }
  return earlier;
}

[[gnu::flatten]] uint8_t CtaBytes::mark_runs(ObjectUse& use, AccessKind kind, const LogEntry& entry,
                                             uint32_t bytes) {
  constexpr uint32_t kWidestInARow = 128;
  uint8_t earlier = 0;
  const Owners of_warp = (entry.warp() + 1) << 24;
  entry.for_each_run(bytes, [&](int64_t offset, unsigned first, unsigned count) {
    // A row goes by how far the word is from where lane 0 would be.
    const auto owners_of = [&](uint64_t word) {
      return count == 1               ? of_warp | first
             : bytes <= kWidestInARow ? of_warp | bytes << 16 | static_cast<uint16_t>(word + first * bytes)
                                      : kUnknown;
    };
    earlier |= mark(use, kind, offset, uint64_t{count} * bytes, owners_of);
  });
  return earlier;
}

void CtaBytes::flush(Stripe& stripe) {
  static_assert(offsetof(Stripe, offsets) == offsetof(Stripe, entry) + sizeof(LogEntry));
  if (stripe.use != nullptr)
    mark_runs(*std::exchange(stripe.use, nullptr), stripe.kind, stripe.entry, stripe.bytes);
}

void CtaBytes::flush() {
  for (const unsigned index : LaneMask{std::exchange(used_stripes_, 0)}) flush(stripes_[index]);
}

void CtaBytes::add_to_stripe(const Probe& probe, const LogEntry& entry, int64_t offset,
                             const uint32_t* offsets) {
  const unsigned index = (2 * probe.use->id + (probe.kind == AccessKind::Read ? 0 : 1)) % stripes_.size();
  Stripe& stripe = stripes_[index];
  if (stripe.use == probe.use && stripe.kind == probe.kind && stripe.entry.lanes == entry.lanes &&
      stripe.entry.warp() == entry.warp()) {
    const int64_t step = stripe.entry.offset + stripe.bytes - offset;
    uint32_t strays = step != static_cast<int32_t>(step) || stripe.bytes > INT32_MAX / 2 ? 1 : 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      strays |= (offsets[lane] - stripe.offsets[lane] - static_cast<uint32_t>(step)) &
                spread<uint32_t>(entry.lanes, lane);
    if (strays == 0) return void(stripe.bytes += probe.bytes);
  }
  flush(stripe);
  stripe.use = probe.use;
  stripe.kind = probe.kind;
  stripe.bytes = probe.bytes;
  stripe.entry = {&AccessPattern::kScattered, offset, entry.lanes, entry.source};
  std::copy_n(offsets, kWarpSize, stripe.offsets.begin());
  used_stripes_ |= 1U << index;
}

uint8_t CtaBytes::add(const LogEntry& entry, const Probe& probe) {
  using Kind = AccessPattern::Kind;
  constexpr size_t kFewRuns = 4;
  const AccessPattern& pattern = *entry.pattern;
  ObjectUse& use = *probe.use;
  if (use.has_read_only_loads && use.scrutiny != Scrutiny::Whole) {
    flush();
  } else if (pattern.kind == Kind::Scattered) {
    add_to_stripe(probe, entry, entry.offset, entry.offsets());
    return 0;
  } else if (pattern.kind == Kind::Fixed && pattern.runs.size() > kFewRuns) {
    for (const int32_t distance : pattern.distances)
      add_to_stripe(probe, entry, entry.offset + distance + pattern.lowest, pattern.lanes.data());
    return 0;
  }
  const bool is_one_access =
      pattern.kind == Kind::OneValue || (pattern.kind == Kind::Uniform && probe.kind != AccessKind::Write);
  return is_one_access && !entry.lanes.is_one_lane()
             ? mark(use, probe.kind, entry.offset, probe.bytes, [](uint64_t) { return kUnknown; })
             : mark_runs(use, probe.kind, entry, probe.bytes);
}

void CtaBytes::add(const Probe& probe, int64_t offset, uint64_t bytes) {
  mark(*probe.use, probe.kind, offset, bytes, [](uint64_t) { return kUnknown; });
}

// Returns whether another CTA's accesses conflict with these.
bool CtaBytes::join(Page& page) {
  static constexpr ByteMap::Page kNone{};
  std::array<ByteMap, kAccessKinds>& maps = page.use->global->bytes;
  std::array<ByteMap::Page*, kAccessKinds> own{};
  std::array<const ByteMap::Page*, kAccessKinds> all{};
  for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
    if ((page.kinds >> kind & 1) != 0) own[kind] = &maps[kind].page(page.number);
    all[kind] = own[kind] != nullptr ? own[kind] : maps[kind].find(page.number);
    if (all[kind] == nullptr) all[kind] = &kNone;
  }
  uint64_t conflicts = 0;
  for (uint64_t rest = std::exchange(page.used, 0); rest != 0; rest &= rest - 1) {
    const unsigned index = std::countr_zero(rest);
    const auto bits = std::exchange(page.words[index], {}).bits;
    const auto [reads, writes, updates] = bits;
    const uint64_t read = (*all[0])[index], written = (*all[1])[index], updated = (*all[2])[index];
    conflicts |=
        ((writes | updates) & read) | ((reads | writes | updates) & written) | ((reads | writes) & updated);
    for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
      if (own[kind] != nullptr) (*own[kind])[index] |= bits[kind];
    }
  }
  page.kinds = 0;
  return conflicts != 0;
}

void CtaBytes::hand_over(Survey& survey) {
  for (const auto& item : pages_.items()) {
    Page& page = *item.block;
    std::atomic_flag& lock = survey.lock_of_page(page.number);
    while (!survey.context().on_one_thread && lock.test_and_set(std::memory_order_acquire))
      __builtin_ia32_pause();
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
