// A loop that tries an mbarrier in vain may be counting its tries, and give up in the end. This tells it from
// one that never will: the registers that steer it keep taking values that they have not had before.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_set>
#include <vector>

#include "emulator/machine/exec/warp.h"

namespace ptxemu {

class Cluster;

class RetryWatch {
 public:
  // Whether a warp that has just tried an mbarrier is in a state that no earlier call has seen.
  bool sees_news(std::span<Cluster* const> clusters);
  void forget() { seen_.clear(); }

 private:
  uint64_t state_of(const Warp& warp, const Warp::Path& path);

  std::map<const Op*, std::vector<Value>> steering_;
  std::unordered_set<uint64_t> seen_;
};

}  // namespace ptxemu
