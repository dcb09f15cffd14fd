// The GPUs that ptxemu can be, each as a row of data. What every current GPU has alike is a constant.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "emulator/model/dim3.h"

namespace ptxemu {

constexpr unsigned kWarpSize = 32;
constexpr uint32_t kMaxThreadsPerBlock = 1024;
constexpr Dim3 kMaxBlock{1024, 1024, 64};
constexpr Dim3 kMaxGrid{2'147'483'647, 65'535, 65'535};
constexpr uint32_t kRegistersPerSm = 65'536;
constexpr uint32_t kMaxRegistersPerThread = 255;
constexpr uint32_t kMaxStackBytes = 523'712;  // for each thread
constexpr uint32_t kDefaultStackBytes = 1024;
constexpr uint32_t kStackGranuleBytes = 16;
constexpr uint32_t kDeviceRuntimeStackBytes = 304;   // beyond the limit; a thread's own calls can use them
constexpr uint32_t kSharedBytesPerBlock = 48 << 10;  // unless a kernel opts in to more
// A device keeps the start of each block's shared memory, and lends some of it to cooperative groups.
constexpr uint32_t kReservedSharedBytes = 1024;
constexpr uint32_t kMaxPortableClusterBlocks = 8;
constexpr uint32_t kMaxClusterBlocks = 16;
constexpr uint32_t kMaxPitch = 2'147'483'647;
constexpr uint32_t kTextureAlignment = 512;  // of a texture's start, and of cudaMallocPitch's rows

inline bool is_within_limits(const Dim3& grid, const Dim3& block) {
  return grid.fits_in(kMaxGrid) && block.fits_in(kMaxBlock) && block.count() <= kMaxThreadsPerBlock;
}

// How a tensor core sums: see numerics/tensor.h.
struct TensorCores {
  int kept_bits = 0;  // of each term, below the largest exponent
  int fp8_kept_bits = 0;
  unsigned block_bytes = 32;       // how much of a row of A is summed at once
  bool widens_fp8 = false;         // mma.sync has no fp8 of its own, so ptxas makes f16 of it
  int least_exponent = INT16_MIN;  // what a smaller largest exponent counts as
  int least_f16_exponent = INT16_MIN;
};

struct GpuModel {
  const char* key;    // as --gpu and files spell it
  const char* title;  // for messages: "an H100"
  const char* name;
  uint32_t architecture;  // 90 for sm_90
  int clock_kilohertz;
  uint32_t pci_id;

  uint32_t multiprocessors;
  uint32_t cores_per_sm;
  uint32_t threads_per_sm;
  uint32_t blocks_per_sm;
  uint32_t barriers_per_sm;
  uint32_t shared_bytes_per_sm;
  // The shares of its L1 cache that can be shared memory, rising. The greatest fills the places that are
  // left.
  std::array<uint32_t, 9> carveout_kilobytes;
  uint32_t cluster_blocks_per_sm;        // 0 if it has no clusters
  std::array<uint32_t, 12> sms_per_gpc;  // a cluster of more than two blocks lies in one GPC
  TensorCores tensor_cores;
  int f32_to_f64_speed_ratio;

  uint64_t memory_bytes;
  int memory_clock_kilohertz;
  int memory_bus_bits;
  bool has_ecc;
  int copy_engines;
  int l2_bytes;
  uint32_t max_persisting_l2_bytes;
  uint32_t max_access_policy_window_bytes;
  int sync_domains;
  int greatest_stream_priority;

  constexpr bool has_clusters() const { return architecture >= 90; }  // and tensor maps
  constexpr bool has_tensor_memory() const { return architecture / 10 == 10; }
  constexpr uint64_t resident_threads() const { return uint64_t{multiprocessors} * threads_per_sm; }
  constexpr uint64_t resident_blocks() const { return uint64_t{multiprocessors} * blocks_per_sm; }
  constexpr uint32_t shared_bytes_per_block_opt_in() const {
    return shared_bytes_per_sm - kReservedSharedBytes;
  }
};

extern const GpuModel kH100;
std::span<const GpuModel* const> all_gpus();      // the H100 first
const GpuModel* gpu_named(std::string_view key);  // null if there is none
// The one that computes most like a real GPU of that architecture.
const GpuModel& gpu_like(uint32_t architecture);

// One of a host's devices. They divide the range of device addresses among them.
struct DeviceSlot {
  unsigned ordinal = 0;
  unsigned devices = 1;
};

}  // namespace ptxemu
