// The GPUs that ptxemu can be, each as a row of data. What every current GPU has alike is a constant.
#pragma once

#include <array>
#include <cstdint>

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

// How many bits below the largest exponent a tensor core keeps of each term: see numerics/tensor.h.
struct TensorCores {
  int kept_bits = 0;
  int fp8_kept_bits = 0;  // in wgmma
};

struct GpuModel {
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
  std::array<uint32_t, 9> carveout_kilobytes;  // the shares of its L1 cache that can be shared memory, rising
  uint32_t cluster_blocks_per_sm;
  std::array<uint32_t, 8> sms_per_gpc;  // a cluster of more than two blocks lies in one GPC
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

  constexpr uint64_t resident_threads() const { return uint64_t{multiprocessors} * threads_per_sm; }
  constexpr uint64_t resident_blocks() const { return uint64_t{multiprocessors} * blocks_per_sm; }
  constexpr uint32_t shared_bytes_per_block_opt_in() const {
    return shared_bytes_per_sm - kReservedSharedBytes;
  }
};

// An SXM5 with 80 GB, as CUDA 13.0 describes it.
inline constexpr GpuModel kH100{
    .name = "NVIDIA H100 80GB HBM3",
    .architecture = 90,
    .clock_kilohertz = 1'980'000,
    .pci_id = 0x233010de,
    .multiprocessors = 132,
    .cores_per_sm = 128,
    .threads_per_sm = 2048,
    .blocks_per_sm = 32,
    .barriers_per_sm = 64,
    .shared_bytes_per_sm = 228 << 10,
    .carveout_kilobytes = {8, 16, 32, 64, 100, 132, 164, 196, 228},
    .cluster_blocks_per_sm = 8,
    // These give every figure that one H100 gave for cudaOccupancyMaxActiveClusters; chips differ a little.
    .sms_per_gpc = {18, 18, 16, 16, 16, 16, 16, 8},
    .tensor_cores = {.kept_bits = 25, .fp8_kept_bits = 13},
    .f32_to_f64_speed_ratio = 2,
    .memory_bytes = 85'017'493'504,
    .memory_clock_kilohertz = 2'619'000,
    .memory_bus_bits = 5120,
    .has_ecc = true,
    .copy_engines = 3,
    .l2_bytes = 50 << 20,
    .max_persisting_l2_bytes = 32'768'000,
    .max_access_policy_window_bytes = 128 << 20,
    .sync_domains = 4,
    .greatest_stream_priority = -5,
};

// One of a host's devices. They divide the range of device addresses among them.
struct DeviceSlot {
  unsigned ordinal = 0;
  unsigned devices = 1;
};

}  // namespace ptxemu
