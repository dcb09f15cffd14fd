// tests/programs/builds/occupancy.cu holds an H100's answers.
#include "emulator/model/occupancy.h"

#include <algorithm>

#include "support/bits.h"

namespace ptxemu {
namespace {

// The register file has four parts, and a warp's registers all lie in one.
constexpr uint32_t kRegisterFileParts = 4;
constexpr uint32_t kRegistersPerLaneOfPart = kRegistersPerSm / kRegisterFileParts / kWarpSize;
constexpr uint32_t kRegisterGranule = 8;
constexpr uint32_t kThreadGranule = kRegisterFileParts * kWarpSize;
constexpr uint64_t kSharedGranuleBytes = 128;

uint64_t carveout_for(const GpuModel& gpu, uint64_t bytes) {
  const auto* size = std::ranges::lower_bound(gpu.carveout_kilobytes, align_up(bytes, 1024) / 1024);
  return size != gpu.carveout_kilobytes.end() ? *size << 10 : gpu.shared_bytes_per_sm;
}

uint64_t shared_bytes_per_sm(const GpuModel& gpu, int carveout_percent) {
  return carveout_for(gpu, uint64_t{gpu.shared_bytes_per_sm} * carveout_percent / 100);
}

}  // namespace

uint32_t most_threads_for(uint32_t registers) {
  return kRegistersPerLaneOfPart /
         align_up(std::clamp(registers, 1U, kMaxRegistersPerThread), kRegisterGranule) * kThreadGranule;
}

uint32_t most_registers_for(uint64_t threads) {
  const uint64_t warps_in_part =
      align_up(std::clamp<uint64_t>(threads, 1, kMaxThreadsPerBlock), kThreadGranule) / kThreadGranule;
  return std::min<uint32_t>(kRegistersPerLaneOfPart / warps_in_part / kRegisterGranule * kRegisterGranule,
                            kMaxRegistersPerThread);
}

uint64_t shared_bytes_for_each(const GpuModel& gpu, int blocks, int carveout_percent) {
  return shared_bytes_per_sm(gpu, carveout_percent) / blocks / kSharedGranuleBytes * kSharedGranuleBytes;
}

int resident_blocks(const GpuModel& gpu, const BlockNeeds& block) {
  if (block.threads > kMaxThreadsPerBlock) return 0;
  const uint64_t shared_bytes = align_up(block.shared_bytes + kReservedSharedBytes, kSharedGranuleBytes);
  // A preference gives way until one block fits.
  const uint64_t by_shared =
      std::max(shared_bytes_per_sm(gpu, block.carveout_percent), carveout_for(gpu, shared_bytes)) /
      shared_bytes;
  const uint64_t by_threads = std::min<uint32_t>(gpu.threads_per_sm, most_threads_for(block.registers)) /
                              align_up(std::max(block.threads, 1U), kWarpSize);
  const uint64_t by_barriers = gpu.barriers_per_sm / std::max(block.barriers, 1U);
  return static_cast<int>(std::min<uint64_t>({by_shared, by_threads, by_barriers, gpu.blocks_per_sm}));
}

int resident_clusters(const GpuModel& gpu, uint64_t cluster_blocks, uint32_t blocks_per_sm) {
  const uint64_t blocks = std::min(blocks_per_sm, gpu.cluster_blocks_per_sm);
  if (cluster_blocks <= 2) return static_cast<int>(gpu.multiprocessors * blocks / cluster_blocks);
  uint64_t clusters = 0;
  for (const uint64_t sms : gpu.sms_per_gpc)
    clusters += cluster_blocks <= sms ? sms * blocks / cluster_blocks : 0;
  return static_cast<int>(clusters);
}

}  // namespace ptxemu
