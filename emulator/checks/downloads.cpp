#include "emulator/checks/downloads.h"

#include <algorithm>
#include <set>

#include "emulator/common/host_stack.h"
#include "emulator/machine/memory/shadow.h"

namespace ptxemu {
namespace {

constexpr uint64_t kShortestGap = 64;  // anything less may be a struct's padding

// Calls `visit` with the offsets at which each row starts and ends.
template <class Visit>
void for_each_row_read(const Copy& copy, const TransferSide& from, Visit visit) {
  for (uint64_t slice = 0; slice < copy.extent.slices; ++slice) {
    for (uint64_t row = 0; row < copy.extent.rows; ++row) {
      const uint64_t start = copy.from.address - raw(from.allocation->start) + slice * copy.from.slice_pitch +
                             row * copy.from.row_pitch;
      visit(start, start + copy.extent.row_bytes);
    }
  }
}

bool is_unwritten(const Shadow& shadow, uint64_t offset) {
  return shadow.read(offset, 1).taint == Taint::Unwritten;
}

void find_gaps(const TransferSide& side, uint64_t start, uint64_t end, TransferHistory& history, Gaps& gaps) {
  const Shadow& shadow = *side.shadow;
  const Allocation& allocation = *side.allocation;
  const std::deque<TransferredBytes>& writes = history.writes_to(allocation);
  for (uint64_t at = shadow.find(start, end, false); at < end; at = shadow.find(at, end, false)) {
    uint64_t limit = end;
    if (allocation.pitch != 0) {
      const uint64_t row = at - at % allocation.pitch;
      if (at - row >= allocation.row_bytes) {
        at = row + allocation.pitch;
        continue;
      }
      if (allocation.row_bytes < allocation.pitch) limit = std::min(end, row + allocation.row_bytes);
    }
    const uint64_t stop = shadow.find(at, limit, true);
    const bool is_scripts = stop - at == end - start && is_from_script(allocation.call);
    const bool suspect = stop - at >= kShortestGap || is_scripts ||
                         std::ranges::any_of(writes, [&](const TransferredBytes& write) {
                           return write.is_memset && write.row_ends_at(at);
                         });
    // Bytes that are not clean may also hold what a reported bug left behind.
    if (suspect && is_unwritten(shadow, at) && is_unwritten(shadow, stop - 1)) {
      if (gaps.bytes == 0) gaps.first = at;
      gaps.bytes += stop - at;
    }
    at = stop;
  }
}

}  // namespace

std::vector<Poison> poison_in_download(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  std::vector<Poison> found;
  if (!to.is_hosts() || from.shadow == nullptr || !from.shadow->has_had_tags()) return found;
  std::set<const Birth*> seen;
  for_each_row_read(copy, from, [&](uint64_t start, uint64_t end) {
    for (Shadow::TaggedRun& run : from.shadow->poisoned(start, end)) {
      if (run.tag.birth && seen.insert(run.tag.birth.get()).second) found.push_back(std::move(run.tag));
    }
  });
  return found;
}

Gaps gaps_in_download(const Copy& copy, const TransferSide& from, TransferHistory& history) {
  Gaps gaps;
  for_each_row_read(copy, from,
                    [&](uint64_t start, uint64_t end) { find_gaps(from, start, end, history, gaps); });
  return gaps;
}

}  // namespace ptxemu
