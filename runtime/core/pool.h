// The books of a stream-ordered memory pool. Its allocations are ordinary ones, each with its own bounds and
// addresses that are not used again soon; so what a pool has "reserved" is only a figure.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "emulator/common/allocation.h"

namespace ptxemu::runtime {

struct PoolState {
  MemoryKind kind = MemoryKind::Device;
  bool is_default = false;
  uint64_t max_bytes = 0;  // 0 for no limit
  uint64_t release_threshold = 0;
  uint64_t used_bytes = 0;
  uint64_t most_used_bytes = 0;
  uint64_t reserved_bytes = 0;
  uint64_t most_reserved_bytes = 0;
  bool is_open_to_device = true;
  std::map<int, int> reuse_policies;  // those that the program has set
};

// Safe from any thread.
class Pool {
 public:
  explicit Pool(PoolState state) : state_(std::move(state)) {}

  bool take(uint64_t bytes);  // false if the pool is full
  void give_back(uint64_t bytes);
  void trim_to(uint64_t bytes);
  void trim() { trim_to(state().release_threshold); }

  PoolState state() const {
    const std::lock_guard lock(mutex_);
    return state_;
  }

  auto change(auto edit) {
    const std::lock_guard lock(mutex_);
    return edit(state_);
  }

 private:
  mutable std::mutex mutex_;
  PoolState state_;
};

}  // namespace ptxemu::runtime
