#include "emulator/machine/memory/storage.h"

#include <algorithm>
#include <cstring>
#include <utility>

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

void Storage::heed_host(uint64_t operation, bool may_write_meanwhile) {
  constexpr uint32_t kMostLooks = 16;  // or a large pool that lies idle would slow every launch
  if (!shadow_ || shadow_->clean_up_to(bytes_)) return;
  const std::lock_guard lock(heeding_);
  if (std::exchange(heeded_at_, operation) == operation) return;
  const uint64_t first = shadow_->find(shadow_->clean_prefix(), bytes_, false) / Pages::kBytes;
  const uint64_t count = (bytes_ + Pages::kBytes - 1) / Pages::kBytes - first;
  const bool looks = !may_write_meanwhile && looks_ < kMostLooks;
  looks_ += looks ? 1 : 0;
  const std::vector<bool> touched = looks ? pages_.touched(first, count) : std::vector(count, true);
  for (uint64_t i = 0, at = first * Pages::kBytes; i < count; ++i, at += Pages::kBytes) {
    if (touched[i]) shadow_->mark_clean(at, std::min(Pages::kBytes, bytes_ - at));
  }
  shadow_->refresh();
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
