#include "emulator/machine/survey/phase_check.h"

#include <algorithm>
#include <bit>

#include "emulator/machine/survey/hashing.h"

namespace ptxemu {
namespace {

using PatternKind = AccessPattern::Kind;

constexpr size_t kMostBlocks = 1 << 14;
constexpr uint64_t kLongestPhase = (1 << 26) - 4;
constexpr unsigned kLargestCellShift = 4;

// Places count from the object's first in the log, so that CTAs which work on different tiles agree.
uint64_t hash_of(const LogPart& log) {
  uint64_t hash = 0;
  for (const LogEntry* entry = log.begin; entry != log.end; entry = entry->next()) {
    uint64_t what = entry->pattern->signature;
    uint64_t place = 0;
    if (!entry->is_sync()) {
      const Probe& probe = log.probes[entry->probe()];
      if (!probe.use->is_doubted || !entry->lanes) continue;
      what += probe.signature;
      place = entry->offset - probe.use->first_offset;
    }
    if (entry->pattern->kind == PatternKind::Scattered) {
      const uint32_t* offsets = entry->offsets();
      const uint32_t first = offsets[entry->lanes.first()];
      Lanes<uint32_t> distances;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        distances[lane] = (offsets[lane] - first) & spread<uint32_t>(entry->lanes, lane);
      const auto words = std::bit_cast<std::array<uint64_t, kWarpSize / 2>>(distances);
      for (size_t i = 0; i < words.size(); i += 2)
        what += std::rotl(fold_hash(words[i] + i, words[i + 1] - i), i);
      place += first;
    }
    hash = fold_hash(hash + fold_hash(what, place), uint64_t{entry->warp()} << 32 | entry->lanes.bits);
  }
  return hash;
}

}  // namespace

// For one entry.
class PhaseCheck::Stamper {
 public:
  Stamper(PhaseCheck& check, const LogEntry& entry, const Probe& probe)
      : check_(check),
        order_(check.warps_[entry.warp()]),
        probe_(probe),
        warp_(entry.warp()),
        shift_(*probe.use->cell_shift),
        synced_(since_start(order_.synced.of_all())),
        exchanged_(std::max(synced_, since_start(order_.exchanged.of_all()))) {}

  template <AccessKind kKind>
  bool stamp(const LogEntry& entry) {
    const PatternKind shape = entry.pattern->kind;
    if (shape == PatternKind::OneValue || (shape == PatternKind::Uniform && kKind != AccessKind::Write)) {
      touch<kKind>(entry.offset, entry.lanes);
      return is_clear_;
    }
    entry.for_each_run(probe_.bytes, [&](int64_t offset, unsigned first, unsigned count) {
      for (unsigned i = 0; i < count; ++i)
        touch<kKind>(offset + int64_t{i} * probe_.bytes, LaneMask::only(first + i));
    });
    return is_clear_;
  }

 private:
  uint32_t since_start(uint64_t time) const {
    return std::max(time, check_.phase_start_) - check_.phase_start_;
  }

  bool knows(Stamp stamp, LaneMask lanes, bool is_read) const {
    if (!stamp.lanes) return true;
    if (stamp.warp != warp_) return false;
    return stamp.time < (is_read ? exchanged_ : synced_) || (stamp.lanes == lanes && lanes.is_one_lane()) ||
           knows_by_pairs(stamp, lanes, is_read);
  }

  [[gnu::noinline]] bool knows_by_pairs(Stamp stamp, LaneMask lanes, bool is_read) const {
    for (const unsigned lane : lanes) {
      for (const unsigned other : stamp.lanes - LaneMask::only(lane)) {
        const uint64_t met =
            std::max(order_.synced.between(lane, other), is_read ? order_.exchanged.between(lane, other) : 0);
        if (stamp.time >= since_start(met)) return false;
      }
    }
    return true;
  }

  template <AccessKind kKind>
  [[gnu::always_inline]] void touch(int64_t offset, LaneMask lanes) {
    const uint64_t first = (probe_.use->origin + offset) >> shift_;
    for (uint64_t cell = first; cell < first + (probe_.bytes >> shift_); ++cell) {
      if (cell / kBlockCells != block_number_) {
        block_number_ = cell / kBlockCells;
        block_ =
            &check_.blocks_.at(block_number_ ^ uint64_t{probe_.use->id} << 44, [](Block& it) { it = {}; });
      }
      std::array<Stamp, kAccessKinds>& stamps = (*block_)[cell % kBlockCells];
      for (const AccessKind kind : {AccessKind::Read, AccessKind::Write, AccessKind::Update}) {
        if (may_conflict(bit_of(kind) | bit_of(kKind)))
          is_clear_ &= knows(stamps[static_cast<size_t>(kind)], lanes, kind == AccessKind::Read);
      }
      Stamp& own = stamps[static_cast<size_t>(kKind)];
      const auto now = static_cast<uint32_t>(check_.now_ - check_.phase_start_);
      const bool replaces =
          kKind == AccessKind::Write || !own.lanes ||
          (own.warp == warp_ && own.time < (kKind == AccessKind::Read ? exchanged_ : synced_));
      own = {replaces ? lanes : own.lanes | lanes, replaces || own.warp == warp_ ? warp_ : Stamp::kManyWarps,
             now};
    }
  }

  PhaseCheck& check_;
  const WarpOrder& order_;
  const Probe& probe_;
  const uint32_t warp_;
  const unsigned shift_;
  const uint32_t synced_;
  const uint32_t exchanged_;
  uint64_t block_number_ = UINT64_MAX;
  Block* block_ = nullptr;
  bool is_clear_ = true;
};

ObjectUse* PhaseCheck::check_whole(const LogPart& log) {
  thread_local std::vector<uint64_t> passed(1 << 13);
  const uint64_t hash = hash_of(log);
  uint64_t& known = passed[hash % passed.size()];
  if (known == hash && hash != 0) return nullptr;
  ObjectUse* contested = check_part(log);
  if (contested == nullptr) known = hash;
  return contested;
}

ObjectUse* PhaseCheck::check_part(const LogPart& log) {
  warps_.resize(size_t{1} << LogEntry::kWarpBits);
  for (const LogEntry* entry = log.begin; entry != log.end; entry = entry->next()) {
    WarpOrder& order = warps_[entry->warp()];
    // Once time has run out, nothing orders any more.
    const auto meet = [&](LaneOrder& how, LaneMask lanes) {
      if (now_ - phase_start_ < kLongestPhase) how.synchronise(lanes, ++now_);
    };
    if (entry->is_sync()) {
      meet(entry->pattern->kind == PatternKind::Exchange ? order.exchanged : order.synced, entry->lanes);
      continue;
    }
    const Probe& probe = log.probes[entry->probe()];
    ObjectUse& use = *probe.use;
    if (!use.is_doubted || !entry->lanes) continue;
    if (!use.cell_shift) use.cell_shift = std::countr_zero(use.sizes | 1U << kLargestCellShift);
    if (probe.is_warp_wide) meet(order.synced, LaneMask::all());
    Stamper stamper(*this, *entry, probe);
    const bool is_clear = probe.kind == AccessKind::Read    ? stamper.stamp<AccessKind::Read>(*entry)
                          : probe.kind == AccessKind::Write ? stamper.stamp<AccessKind::Write>(*entry)
                                                            : stamper.stamp<AccessKind::Update>(*entry);
    if (!is_clear || probe.bytes >> *use.cell_shift == 0 || blocks_.items().size() > kMostBlocks) return &use;
    if (probe.is_warp_wide) meet(order.synced, LaneMask::all());
  }
  return nullptr;
}

void PhaseCheck::end_phase() {
  blocks_.clear();
  phase_start_ = now_;
}

}  // namespace ptxemu
