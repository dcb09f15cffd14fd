#include "emulator/machine/survey/cta_bytes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "emulator/machine/exec/launch_context.h"

namespace ptxemu {
namespace {

// Of the bytes up to `end`, those in the first one's word.
uint64_t bits_from(uint64_t address, uint64_t end) {
  return ~uint64_t{0} >> (64 - std::min<uint64_t>(end - address, 64)) << address % 64;
}

constexpr uint32_t kWidestInARow = 128;

uint32_t owners_of_lane(const LogEntry& entry, unsigned lane) { return (entry.warp() + 1) << 24 | lane; }

// A row goes by how far the word is from where lane 0 would be.
uint32_t owners_of_row(const LogEntry& entry, uint32_t step, uint64_t distance) {
  return owners_of_lane(entry, 0) | step << 16 | static_cast<uint16_t>(distance);
}

// A page of the launch's bytes, while one CTA adds some kinds of its own. If another has been there, the
// object needs the exact detector.
class LaunchPage {
 public:
  LaunchPage(const ObjectUse& use, uint64_t number, uint8_t kinds, Survey& survey)
      : use_(use), survey_(survey), lock_(survey.lock_of_page(number)) {
    static constexpr ByteMap::Page kNone{};
    while (!survey.context().on_one_thread && lock_.test_and_set(std::memory_order_acquire))
      __builtin_ia32_pause();
    for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
      ByteMap& map = use.global->bytes[kind];
      if ((kinds >> kind & 1) != 0) own_[kind] = &map.page(number);
      all_[kind] = own_[kind] != nullptr ? own_[kind] : map.find(number);
      if (all_[kind] == nullptr) all_[kind] = &kNone;
    }
  }
  LaunchPage(const LaunchPage&) = delete;
  LaunchPage& operator=(const LaunchPage&) = delete;
  ~LaunchPage() {
    lock_.clear(std::memory_order_release);
    if (conflicts_ != 0 && (use_.scrutiny == Scrutiny::Bytes || use_.scrutiny == Scrutiny::Stamps))
      survey_.raise(*use_.global, Scrutiny::Exact);
  }

  void join(unsigned word, const std::array<uint64_t, kAccessKinds>& bits) {
    const auto [reads, writes, updates] = bits;
    const uint64_t read = (*all_[0])[word], written = (*all_[1])[word], updated = (*all_[2])[word];
    conflicts_ |=
        ((writes | updates) & read) | ((reads | writes | updates) & written) | ((reads | writes) & updated);
    for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
      if (own_[kind] != nullptr) (*own_[kind])[word] |= bits[kind];
    }
  }

 private:
  const ObjectUse& use_;
  Survey& survey_;
  std::atomic_flag& lock_;
  std::array<ByteMap::Page*, kAccessKinds> own_{};
  std::array<const ByteMap::Page*, kAccessKinds> all_{};
  uint64_t conflicts_ = 0;
};

}  // namespace

[[gnu::always_inline]] inline uint8_t CtaBytes::mark_word(ObjectUse& use, AccessKind access, uint64_t address,
                                                          uint64_t bits, Owners owners) {
  const auto kind = static_cast<unsigned>(access);
  const uint64_t number = address / ByteMap::kPageBytes;
  if (last_ == nullptr || last_->number != number || last_->use != &use) {
    last_ = &pages_.at(number ^ uint64_t{use.id} << 40, [&](Page& page) {
      page.use = &use;
      page.number = number;
    });
  }
  const uint64_t index = address / 64 % kWords;
  Word& word = last_->words[index];
  uint8_t earlier = 0;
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
  return earlier;
}

template <class OwnersOf>
[[gnu::always_inline]] inline uint8_t CtaBytes::mark(ObjectUse& use, AccessKind kind, int64_t offset,
                                                     uint64_t bytes, OwnersOf owners_of) {
  uint8_t earlier = 0;
  const uint64_t start = use.origin + offset;
  for (uint64_t address = start; address < start + bytes; address = (address | 63) + 1)
    earlier |= mark_word(use, kind, address, bits_from(address, start + bytes),
                         owners_of(address / 64 * 64 - start));
  return earlier;
}

// A row with gaps, or one member of an array of structs. Each word is marked once, for all its lanes.
uint8_t CtaBytes::mark_spaced(ObjectUse& use, AccessKind kind, const LogEntry& entry, Spacing spacing,
                              uint32_t bytes) {
  const uint64_t start = use.origin + spacing.offset;
  // Other members must come out with the same owners. The array most likely starts where its object does.
  const uint32_t member =
      static_cast<uint32_t>(spacing.offset + int64_t{kWarpSize} * spacing.step) % spacing.step;
  const uint64_t row = start - (member + bytes <= spacing.step ? member : 0);
  uint8_t earlier = 0;
  uint64_t word = (start + uint64_t{entry.lanes.first()} * spacing.step) / 64 * 64;
  uint64_t bits = 0;
  const auto end_word = [&] {
    earlier |= mark_word(use, kind, word, bits, owners_of_row(entry, spacing.step, word - row));
  };
  for (const unsigned lane : entry.lanes) {
    const uint64_t first = start + uint64_t{lane} * spacing.step;
    for (uint64_t address = first; address < first + bytes; address = (address | 63) + 1) {
      if (address - word >= 64) {
        end_word();
        word = address / 64 * 64;
        bits = 0;
      }
      bits |= bits_from(address, first + bytes);
    }
  }
  end_word();
  return earlier;
}

[[gnu::flatten]] uint8_t CtaBytes::mark_runs(ObjectUse& use, AccessKind kind, const LogEntry& entry,
                                             uint32_t bytes) {
  if (const auto spacing = entry.spacing(bytes, kWidestInARow);
      spacing && (spacing->step != bytes || !entry.lanes.is_one_run()))
    return mark_spaced(use, kind, entry, *spacing, bytes);
  uint8_t earlier = 0;
  entry.for_each_run(bytes, [&](int64_t offset, unsigned first, unsigned count) {
    const auto owners_of = [&](uint64_t word) {
      return count == 1               ? owners_of_lane(entry, first)
             : bytes <= kWidestInARow ? owners_of_row(entry, bytes, word + first * bytes)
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

void CtaBytes::hand_over(Survey& survey) {
  for (const auto& item : pages_.items()) {
    Page& page = *item.block;
    LaunchPage all(*page.use, page.number, std::exchange(page.kinds, 0), survey);
    for (uint64_t rest = std::exchange(page.used, 0); rest != 0; rest &= rest - 1) {
      const unsigned index = std::countr_zero(rest);
      all.join(index, std::exchange(page.words[index], {}).bits);
    }
  }
  pages_.clear();
  last_ = nullptr;
}

void CtaBytes::hand_over(const Stretch& stretch, Survey& survey) {
  const uint64_t end = stretch.address + stretch.bytes;
  for (uint64_t address = stretch.address; address < end;) {
    LaunchPage all(*stretch.use, address / ByteMap::kPageBytes, stretch.kinds, survey);
    do {
      const uint64_t bits = bits_from(address, end);
      const auto of_kind = [&](unsigned kind) { return (stretch.kinds >> kind & 1) != 0 ? bits : 0; };
      all.join(address / 64 % kWords, {of_kind(0), of_kind(1), of_kind(2)});
      address = (address | 63) + 1;
    } while (address < end && address % ByteMap::kPageBytes != 0);
  }
}

std::vector<CtaBytes::Stretch> CtaBytes::stretches() const {
  std::vector<Stretch> all;
  for (const auto& item : pages_.items()) {
    const Page& page = *item.block;
    for (uint64_t rest = page.used; rest != 0; rest &= rest - 1) {
      const unsigned index = std::countr_zero(rest);
      const auto& bits = page.words[index].bits;
      for (unsigned first = 0, count = 0; first < 64; first += count) {
        uint8_t kinds = 0;
        uint64_t changes = 0;
        for (unsigned kind = 0; kind < kAccessKinds; ++kind) {
          const uint64_t ahead = bits[kind] >> first;
          kinds |= (ahead & 1) << kind;
          changes |= ahead ^ -(ahead & 1);
        }
        count = std::min<unsigned>(std::countr_zero(changes), 64 - first);
        const uint64_t address = page.number * ByteMap::kPageBytes + 64 * index + first;
        if (kinds == 0) continue;
        if (all.empty() || all.back().use != page.use || all.back().kinds != kinds ||
            all.back().address + all.back().bytes != address)
          all.push_back({page.use, address, 0, kinds});
        all.back().bytes += count;
      }
    }
  }
  return all;
}

}  // namespace ptxemu
