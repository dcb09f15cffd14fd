#include "emulator/machine/survey/access_log.h"

#include <algorithm>

#include "emulator/machine/survey/hashing.h"
#include "emulator/machine/survey/surveyor.h"

namespace ptxemu {

const AccessPattern AccessPattern::kRow{Kind::Row};
const AccessPattern AccessPattern::kUniform{Kind::Uniform};
const AccessPattern AccessPattern::kOneValue{Kind::OneValue};
const AccessPattern AccessPattern::kScattered{Kind::Scattered};
const AccessPattern AccessPattern::kWarpBarrier{Kind::WarpBarrier};
const AccessPattern AccessPattern::kExchange{Kind::Exchange};

AccessPattern::AccessPattern(std::span<const int64_t> offsets, std::vector<int32_t> repeats, uint32_t bytes)
    : kind(Kind::Fixed),
      signature(static_cast<uint64_t>(kind)),
      lowest(static_cast<int32_t>(std::ranges::min(offsets))),
      distances(std::move(repeats)) {
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    lanes[lane] = offsets[lane] - lowest;
    signature = fold_hash(signature, offsets[lane]);
    if (lane == 0 || offsets[lane] != offsets[lane - 1] + bytes) runs.push_back({static_cast<uint8_t>(lane)});
    ++runs.back().lanes;
  }
  for (const int32_t distance : distances) signature = fold_hash(signature, distance);
  if (distances.size() != 1 || distances.front() != 0 || offsets.front() != 0) return;
  if (runs.size() == 1) kind = Kind::Row;
  if (std::ranges::count(offsets, 0) == kWarpSize) kind = Kind::Uniform;
}

void AccessLog::make_room() const { reader->make_room(); }

}  // namespace ptxemu
