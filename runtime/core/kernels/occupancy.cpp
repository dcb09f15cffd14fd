// tests/programs/builds/occupancy.cu holds an H100's answers.
#include "runtime/core/kernels/occupancy.h"

#include <algorithm>
#include <array>

#include "emulator/launch_directives.h"
#include "runtime/core/h100.h"
#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

// The register file has four parts, and a warp's registers all lie in one.
constexpr uint32_t kRegisterFileParts = 4;
constexpr uint32_t kRegistersPerLaneOfPart = 512;
constexpr uint32_t kRegisterGranule = 8;
constexpr uint32_t kThreadGranule = kRegisterFileParts * h100::kWarpSize;
constexpr uint32_t kBarriersPerSm = 64;
constexpr uint64_t kSharedGranuleBytes = 128;
constexpr std::array<uint64_t, 9> kCarveoutKilobytes{8, 16, 32, 64, 100, 132, 164, 196, 228};

uint64_t carveout_for(uint64_t bytes) {
  const auto* size = std::ranges::lower_bound(kCarveoutKilobytes, align_up(bytes, 1024) / 1024);
  return size != kCarveoutKilobytes.end() ? *size * 1024 : h100::kSharedBytesPerSm;
}

uint64_t shared_bytes_per_sm(int carveout_percent) {
  return carveout_for(uint64_t{h100::kSharedBytesPerSm} * carveout_percent / 100);
}

}  // namespace

uint32_t most_threads_for(uint32_t registers) {
  return kRegistersPerLaneOfPart / align_up(std::clamp(registers, 1U, kMostRegisters), kRegisterGranule) *
         kThreadGranule;
}

uint32_t most_registers_for(uint64_t threads) {
  const uint64_t warps_in_part =
      align_up(std::clamp<uint64_t>(threads, 1, h100::kMaxThreadsPerBlock), kThreadGranule) / kThreadGranule;
  return std::min<uint32_t>(kRegistersPerLaneOfPart / warps_in_part / kRegisterGranule * kRegisterGranule,
                            kMostRegisters);
}

std::optional<uint64_t> threads_that_ptxas_provides_for(const ptx::Function& kernel) {
  if (kernel.directives.contains("maxnreg")) return std::nullopt;
  std::optional<Dim3> size = size_in_directive(kernel, "maxntid");
  if (!size) size = size_in_directive(kernel, "reqntid");
  return size && size->count() <= h100::kMaxThreadsPerBlock ? std::optional(size->count()) : std::nullopt;
}

uint64_t shared_bytes_for_each(int blocks, int carveout_percent) {
  return shared_bytes_per_sm(carveout_percent) / blocks / kSharedGranuleBytes * kSharedGranuleBytes;
}

int resident_blocks(const BlockNeeds& block) {
  if (block.threads > h100::kMaxThreadsPerBlock) return 0;
  const uint64_t shared_bytes =
      align_up(block.shared_bytes + h100::kReservedSharedBytesPerBlock, kSharedGranuleBytes);
  // A preference gives way until one block fits.
  const uint64_t by_shared =
      std::max(shared_bytes_per_sm(block.carveout_percent), carveout_for(shared_bytes)) / shared_bytes;
  const uint64_t by_threads = std::min<uint32_t>(h100::kMaxThreadsPerSm, most_threads_for(block.registers)) /
                              align_up(std::max(block.threads, 1U), h100::kWarpSize);
  const uint64_t by_barriers = kBarriersPerSm / std::max(block.barriers, 1U);
  return static_cast<int>(std::min<uint64_t>({by_shared, by_threads, by_barriers, h100::kMaxBlocksPerSm}));
}

}  // namespace ptxemu::runtime
