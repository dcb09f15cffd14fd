#include "emulator/machine/async/copy_groups.h"

#include <algorithm>

namespace ptxemu {

void CopyGroups::add(AsyncCopy copy) {
  LaneMask lanes;
  for (const CopyPiece& piece : copy.pieces) lanes |= LaneMask::only(piece.lane);
  if (lanes) entries_.push_back({std::move(copy), lanes, commits_});
}

void CopyGroups::commit(LaneMask lanes) {
  for (const unsigned lane : lanes) ++commits_[lane];
}

void CopyGroups::await(LaneMask lanes, uint32_t pending) {
  for (Entry& entry : entries_) {
    LaneMask old;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      old.bits |= commits_[lane] - entry.groups[lane] > pending ? kLaneBit<uint32_t>[lane] : 0;
    land(entry, old & lanes & entry.lanes);
  }
  drop_landed();
}

void CopyGroups::land_before(LaneMask lanes, uint64_t id) {
  for (Entry& entry : entries_) {
    if (entry.copy.id < id) land(entry, lanes & entry.lanes);
  }
  drop_landed();
}

void CopyGroups::land(Entry& entry, LaneMask due) {
  if (!due) return;
  entry.lanes -= due;
  if (!entry.lanes) return entry.copy.land();
  std::vector<CopyPiece>& pieces = entry.copy.pieces;
  const auto landing =
      std::ranges::stable_partition(pieces, [&](const CopyPiece& piece) { return !due.has(piece.lane); });
  entry.copy.land(landing);
  pieces.erase(landing.begin(), landing.end());
}

void CopyGroups::drop_landed() {
  while (!entries_.empty() && !entries_.front().lanes) entries_.pop_front();
  std::erase_if(entries_, [](const Entry& entry) { return !entry.lanes; });
}

void CopyGroups::clear() {
  entries_.clear();
  commits_ = {};
}

const AsyncCopy* CopyGroups::writer_of(uint64_t address) const {
  const auto entry =
      std::ranges::find_if(entries_, [&](const Entry& each) { return each.copy.will_write(address); });
  return entry != entries_.end() ? &entry->copy : nullptr;
}

}  // namespace ptxemu
