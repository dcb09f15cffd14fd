#include "emulator/checks/downloads.h"

#include <set>

#include "emulator/machine/memory/shadow.h"

namespace ptxemu {

std::vector<Poison> poison_in_download(const Copy& copy, const TransferSide& to, const TransferSide& from) {
  std::vector<Poison> found;
  if (!to.is_hosts() || from.shadow == nullptr || !from.shadow->has_had_tags()) return found;
  std::set<const Birth*> seen;
  for (uint64_t slice = 0; slice < copy.extent.slices; ++slice) {
    for (uint64_t row = 0; row < copy.extent.rows; ++row) {
      const uint64_t start = copy.from.address - raw(from.allocation->start) + slice * copy.from.slice_pitch +
                             row * copy.from.row_pitch;
      for (Shadow::TaggedRun& run : from.shadow->poisoned(start, start + copy.extent.row_bytes)) {
        if (run.tag.birth && seen.insert(run.tag.birth.get()).second) found.push_back(std::move(run.tag));
      }
    }
  }
  return found;
}

}  // namespace ptxemu
