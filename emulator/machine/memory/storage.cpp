#include "emulator/machine/memory/storage.h"

#include <algorithm>
#include <cstring>

namespace ptxemu {
namespace {

// SplitMix64's finaliser.
uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace

void fill_bytes(std::span<std::byte> bytes, Fill fill, uint64_t seed) {
  if (fill != Fill::Random) {
    // All ones is a NaN in every floating-point format.
    std::memset(bytes.data(), fill == Fill::Nan ? 0xff : 0, bytes.size());
    return;
  }
  for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = scramble(scramble(seed + 1) + at);
    std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
  }
}

Storage::Storage(Pages pages, uint64_t bytes, const PoisonPolicy& policy, Shadow::Sharing sharing,
                 Pages::Placement of_shadow)
    : pages_(std::move(pages)), data_(pages_.data()), bytes_(bytes) {
  if (!policy.any()) return;
  shadow_ = std::make_unique<Shadow>(bytes, sharing, of_shadow);
  if (!policy.unwritten) shadow_->mark_clean(0, bytes);
}

void Storage::recycle(const PoisonPolicy& policy, uint64_t seed) {
  fill_bytes({data_, bytes_}, policy.fill, seed);
  if (!shadow_) return;
  shadow_->reset();
  if (policy.unwritten) return;
  shadow_->mark_clean(0, bytes_);
  shadow_->refresh();
}

}  // namespace ptxemu
