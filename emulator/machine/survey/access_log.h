// What a CTA has touched since its last barrier, in few enough bytes that compiled code can write it in
// passing.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "emulator/common/lanes.h"

namespace ptxemu {

class Surveyor;

// Where the lanes of an entry go, from its offset on.
struct AccessPattern {
  enum class Kind : uint8_t {
    Row,
    Uniform,
    OneValue,   // uniform, and all lanes store the same
    Scattered,  // the entry is followed by each lane's offset
    Fixed,      // `lanes`, at each of the `distances`
    // These two are no accesses: see SyncEvent.
    WarpBarrier,
    Exchange,
  };
  // Lanes that follow each other in memory too.
  struct Run {
    uint8_t first = 0;
    uint8_t lanes = 0;
  };

  explicit AccessPattern(Kind plain) : kind(plain), signature(static_cast<uint64_t>(plain)) {}
  AccessPattern(std::span<const int64_t> offsets, std::vector<int32_t> repeats, uint32_t bytes);

  static const AccessPattern kRow, kUniform, kOneValue, kScattered, kWarpBarrier, kExchange;

  Kind kind;
  uint64_t signature;  // a hash of the rest
  int32_t lowest = 0;
  std::array<uint32_t, kWarpSize> lanes{};  // from there
  std::vector<int32_t> distances;
  std::vector<Run> runs;
};

// Lanes that are evenly spaced.
struct Spacing {
  int64_t offset = 0;  // where lane 0 is, or would be
  uint32_t step = 0;
};

struct LogEntry {
  static constexpr unsigned kWarpBits = 5;

  const AccessPattern* pattern;
  int64_t offset;  // in the object's storage
  LaneMask lanes;
  uint32_t source;  // the probe, above the warp

  uint32_t probe() const { return source >> kWarpBits; }
  uint32_t warp() const { return source % (1U << kWarpBits); }
  bool is_sync() const { return pattern->kind >= AccessPattern::Kind::WarpBarrier; }
  const uint32_t* offsets() const { return reinterpret_cast<const uint32_t*>(this + 1); }
  const LogEntry* next() const {
    const bool has_offsets = pattern->kind == AccessPattern::Kind::Scattered;
    return reinterpret_cast<const LogEntry*>(offsets() + (has_offsets ? kWarpSize : 0));
  }

  // If the lanes are no further apart than `longest_step`, and do not overlap.
  std::optional<Spacing> spacing(uint32_t bytes, uint32_t longest_step) const;
  // Calls `visit(offset, first lane, lanes)` for lanes whose `bytes` follow each other.
  template <class Visit>
  void for_each_run(uint32_t bytes, Visit visit) const;
};

// How a window's accesses are logged. Compiled code always writes the entry, and then moves on by `step`.
struct LogTap {
  uint32_t probe = 0;  // as in LogEntry::source
  uint32_t step = 0;   // the size of an entry, or 0
};

struct AccessLog {
  // So many entries may be written before `limit` is looked at.
  static constexpr uint32_t kSlackEntries = 256;

  bool is_on() const { return cursor != nullptr; }
  void add(const AccessPattern& pattern, int64_t offset, LaneMask lanes, uint32_t source) {
    *reinterpret_cast<LogEntry*>(cursor) = {&pattern, offset, lanes, source};
    advance(sizeof(LogEntry));
  }
  void add_scattered(int64_t offset, LaneMask lanes, uint32_t source, const uint32_t* offsets) {
    *reinterpret_cast<LogEntry*>(cursor) = {&AccessPattern::kScattered, offset, lanes, source};
    std::memcpy(cursor + sizeof(LogEntry), offsets, sizeof(Lanes<uint32_t>));
    advance(sizeof(LogEntry) + sizeof(Lanes<uint32_t>));
  }
  void advance(size_t bytes) {
    if ((cursor += bytes) > limit) [[unlikely]]
      make_room();
  }
  void make_room() const;

  std::byte* cursor = nullptr;
  std::byte* limit = nullptr;
  Surveyor* reader = nullptr;
};

inline std::optional<Spacing> LogEntry::spacing(uint32_t bytes, uint32_t longest_step) const {
  using enum AccessPattern::Kind;
  if (pattern->kind == Row)
    return bytes <= longest_step ? std::optional(Spacing{offset, bytes}) : std::nullopt;
  const bool is_fixed = pattern->kind == Fixed && pattern->distances.size() == 1 &&
                        (pattern->runs.size() > 1 || !lanes.is_one_run());
  const LaneMask pairs{lanes.bits & lanes.bits >> 1};
  if ((!is_fixed && pattern->kind != Scattered) || !pairs) return std::nullopt;
  const uint32_t* at = is_fixed ? pattern->lanes.data() : offsets();
  const unsigned first = pairs.first();
  const uint32_t step = at[first + 1] - at[first];
  if (step < bytes || step > longest_step) return std::nullopt;
  const int64_t start = int64_t{at[first]} - int64_t{first} * step;
  uint32_t strays = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    strays |= (at[lane] - static_cast<uint32_t>(start) - lane * step) & spread<uint32_t>(lanes, lane);
  if (strays != 0) return std::nullopt;
  return Spacing{offset + start + (is_fixed ? pattern->distances.front() + pattern->lowest : 0), step};
}

template <class Visit>
void LogEntry::for_each_run(uint32_t bytes, Visit visit) const {
  using enum AccessPattern::Kind;
  const auto each_part = [&](uint32_t rest, auto offset_of) {
    while (rest != 0) {
      const unsigned first = std::countr_zero(rest);
      const unsigned count = std::countr_one(rest >> first);
      visit(offset_of(first), first, count);
      rest &= ~LaneMask::below(first + count).bits;
    }
  };
  if (pattern->kind == Row) {
    each_part(lanes.bits, [&](unsigned lane) { return offset + int64_t{lane} * bytes; });
  } else if (pattern->kind == Fixed) {
    for (const int32_t distance : pattern->distances) {
      for (const auto [first, count] : pattern->runs) {
        each_part(lanes.bits & LaneMask::below(count).bits << first,
                  [&](unsigned lane) { return offset + distance + pattern->lowest + pattern->lanes[lane]; });
      }
    }
  } else if (pattern->kind == Scattered) {
    const uint32_t* at = offsets();
    uint32_t joined = 0;  // to the lane before
    for (unsigned lane = 1; lane < kWarpSize; ++lane)
      joined |= at[lane] - at[lane - 1] == bytes ? kLaneBit<uint32_t>[lane] : 0;
    joined &= lanes.bits & lanes.bits << 1;
    for (const unsigned first : lanes - LaneMask{joined})
      visit(offset + at[first], first, 1U + std::countr_one(joined >> first >> 1));
  } else {
    for (const unsigned lane : lanes) visit(offset, lane, 1U);
  }
}

}  // namespace ptxemu
