#include "emulator/checks/race/sync_record.h"

#include <algorithm>

#include "emulator/machine/exec/cta.h"

namespace ptxemu::race {
namespace {

// With more, the kernel is chasing pointers, and any word may be one.
constexpr size_t kMostFlags = 1 << 16;

}  // namespace

void SyncRecord::saw_fence(uint64_t cta, Stamp stamp, const Role& role) {
  if (role.releases) latest_[cta].releases[role.scope] = stamp;
  if (role.acquires) latest_[cta].acquires[role.scope] = stamp;
}

void SyncRecord::saw_strong_access(const AccessEvent& event, Stamp stamp, const Accessor& accessor,
                                   bool keeps_words) {
  const Role& role = accessor.role;
  saw_fence(event.warp.cta().index(), stamp, role);
  LatestSync& latest = latest_[event.warp.cta().index()];
  if (accessor.kind != AccessKind::Read) latest.flag_set = stamp;
  if (role.polls || (role.observes && role.is_flag && accessor.kind == AccessKind::Read))
    latest.flag_read = stamp;
  if (!keeps_words || event.region.object.start == kGridWorkspace) return;

  const auto word_of = [&](unsigned lane) { return event.region.storage->data() + event.offset_of(lane); };
  const std::byte* word = word_of(event.lanes.first());
  if (accessor.kind != AccessKind::Read) {
    auto& words = latest.words_set;
    auto* const place = std::find(words.begin(), words.end() - 1, word);
    std::rotate(words.begin(), place, place + 1);
    words.front() = word;
  }
  if (!role.waits && !(role.counts && role.is_flag)) return;
  latest.awaited_word = word;
  latest.awaiting_warp = stamp.warp();
  for (const unsigned lane : flags_.size() < kMostFlags ? event.lanes : LaneMask{})
    flags_.insert(word_of(lane));
}

void SyncRecord::saw_mbarrier(const SyncEvent& event, Stamp stamp) {
  LatestSync& latest = latest_[event.warp.cta().index()];
  const OpInfo& info = *event.op->info;
  const bool is_wide = info.scope == MemoryScope::Cluster;
  if (event.kind == SyncEvent::Kind::MbarrierPass) {
    (info.order == MemoryOrder::Relaxed ? latest.relaxed_wait
     : is_wide                          ? latest.wide_wait
                                        : latest.narrow_wait) = stamp;
  } else {
    (is_wide ? latest.wide_arrival : latest.narrow_arrival) = stamp;
  }
}

const LatestSync& SyncRecord::of(uint64_t cta) const {
  static const LatestSync none;
  const auto found = latest_.find(cta);
  return found != latest_.end() ? found->second : none;
}

bool SyncRecord::is_flag(const std::byte* word) const {
  return flags_.size() >= kMostFlags || flags_.contains(word);
}

}  // namespace ptxemu::race
