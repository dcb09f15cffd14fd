// How a multiprocessor shares out its registers, barriers and shared memory.
#pragma once

#include <cstdint>

#include "emulator/model/gpu.h"

namespace ptxemu {

// Each is the other's inverse. The first is for a whole multiprocessor, so it may be more than a block can
// have.
uint32_t most_threads_for(uint32_t registers);
uint32_t most_registers_for(uint64_t threads);

struct BlockNeeds {
  uint32_t threads = 0;
  uint32_t registers = 0;  // for each thread
  uint32_t barriers = 0;
  uint64_t shared_bytes = 0;  // static and dynamic
  int carveout_percent = 100;
};

int resident_blocks(const GpuModel& gpu, const BlockNeeds& block);  // on one multiprocessor
// On the whole device, if a multiprocessor holds `blocks_per_sm` of their blocks.
int resident_clusters(const GpuModel& gpu, uint64_t cluster_blocks, uint32_t blocks_per_sm);
uint64_t shared_bytes_for_each(const GpuModel& gpu, int blocks, int carveout_percent);

}  // namespace ptxemu
