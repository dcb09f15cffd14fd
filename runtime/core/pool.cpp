#include "runtime/core/pool.h"

#include <algorithm>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

// An H100's pools grow and shrink by this much.
constexpr uint64_t kChunkBytes = 32 << 20;

}  // namespace

bool Pool::take(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  const uint64_t limit = state_.max_bytes != 0 ? align_up(state_.max_bytes, kChunkBytes) : UINT64_MAX / 2;
  if (bytes > limit - std::min(limit, state_.used_bytes)) return false;
  state_.used_bytes += bytes;
  state_.reserved_bytes = std::max(state_.reserved_bytes, align_up(state_.used_bytes, kChunkBytes));
  state_.most_used_bytes = std::max(state_.most_used_bytes, state_.used_bytes);
  state_.most_reserved_bytes = std::max(state_.most_reserved_bytes, state_.reserved_bytes);
  return true;
}

void Pool::give_back(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  state_.used_bytes -= bytes;
}

void Pool::trim_to(uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  if (bytes < state_.reserved_bytes)
    state_.reserved_bytes = align_up(std::max(bytes, state_.used_bytes), kChunkBytes);
}

}  // namespace ptxemu::runtime
