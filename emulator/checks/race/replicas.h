// Triton gives spare threads copies of a scalar or a small tensor, and only the owner of each element stores
// what comes of it in global memory. So a copy may be stale.
#pragma once

#include <unordered_map>

#include "emulator/ir/op.h"

namespace ptxemu::race {

class Replicas {
 public:
  // Whether the thread is a spare one in all that comes of the load.
  bool loads_a_copy(const OpInfo& load, uint32_t thread);
  // Whether two threads store the same element. Each may have summed it in its own order.
  bool store_copies(const OpInfo& store, uint32_t one, uint32_t other);

 private:
  // The bits of a thread's number that only tell copies apart.
  uint64_t spare_bits(const OpInfo& access);

  std::unordered_map<const OpInfo*, uint64_t> spare_bits_;
};

}  // namespace ptxemu::race
