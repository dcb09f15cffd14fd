// How a multiprocessor shares out its registers, barriers and shared memory.
#pragma once

#include <cstdint>
#include <optional>

#include "frontend/module.h"

namespace ptxemu::runtime {

inline constexpr uint32_t kMostRegisters = 255;

// Each is the other's inverse. The first is for a whole multiprocessor, so it may be more than a block can
// have.
uint32_t most_threads_for(uint32_t registers);
uint32_t most_registers_for(uint64_t threads);

// By __launch_bounds__ or __block_size__.
std::optional<uint64_t> threads_that_ptxas_provides_for(const ptx::Function& kernel);

struct BlockNeeds {
  uint32_t threads = 0;
  uint32_t registers = 0;  // for each thread
  uint32_t barriers = 0;
  uint64_t shared_bytes = 0;  // static and dynamic
  int carveout_percent = 100;
};

int resident_blocks(const BlockNeeds& block);
uint64_t shared_bytes_for_each(int blocks, int carveout_percent);

}  // namespace ptxemu::runtime
