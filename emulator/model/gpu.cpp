// Only the H100's row was measured. docs/gpus.md says where the others come from.
#include "emulator/model/gpu.h"

#include <algorithm>

namespace ptxemu {

// An SXM5 with 80 GB, as CUDA 13.0 describes it.
constinit const GpuModel kH100{
    .key = "h100",
    .title = "an H100",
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
    .tensor_cores = {.kept_bits = 25, .fp8_kept_bits = 13, .widens_fp8 = true},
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

namespace {

// An SXM4 with 80 GB.
constexpr GpuModel kA100{
    .key = "a100",
    .title = "an A100",
    .name = "NVIDIA A100-SXM4-80GB",
    .architecture = 80,
    .clock_kilohertz = 1'410'000,
    .pci_id = 0x20b210de,
    .multiprocessors = 108,
    .cores_per_sm = 64,
    .threads_per_sm = 2048,
    .blocks_per_sm = 32,
    .barriers_per_sm = 32 * 16,
    .shared_bytes_per_sm = 164 << 10,
    .carveout_kilobytes = {8, 16, 32, 64, 100, 132, 164, 164, 164},
    .tensor_cores = {.kept_bits = 24, .block_bytes = 16, .least_exponent = -132, .least_f16_exponent = -20},
    .f32_to_f64_speed_ratio = 2,
    .memory_bytes = uint64_t{80} << 30,
    .memory_clock_kilohertz = 1'593'000,
    .memory_bus_bits = 5120,
    .has_ecc = true,
    .copy_engines = 3,
    .l2_bytes = 40 << 20,
    .max_persisting_l2_bytes = 25 << 20,
    .max_access_policy_window_bytes = 128 << 20,
    .sync_domains = 1,
    .greatest_stream_priority = -5,
};

// With 48 GB, less what ECC takes.
constexpr GpuModel kL40s{
    .key = "l40s",
    .title = "an L40S",
    .name = "NVIDIA L40S",
    .architecture = 89,
    .clock_kilohertz = 2'520'000,
    .pci_id = 0x26b910de,
    .multiprocessors = 142,
    .cores_per_sm = 128,
    .threads_per_sm = 1536,
    .blocks_per_sm = 24,
    .barriers_per_sm = 24 * 16,
    .shared_bytes_per_sm = 100 << 10,
    .carveout_kilobytes = {8, 16, 32, 64, 100, 100, 100, 100, 100},
    .tensor_cores = {.kept_bits = 24,
                     .fp8_kept_bits = 13,
                     .block_bytes = 16,
                     .least_exponent = -132,
                     .least_f16_exponent = -20},
    .f32_to_f64_speed_ratio = 64,
    .memory_bytes = uint64_t{45} << 30,
    .memory_clock_kilohertz = 9'001'000,
    .memory_bus_bits = 384,
    .has_ecc = true,
    .copy_engines = 2,
    .l2_bytes = 96 << 20,
    .max_persisting_l2_bytes = 66 << 20,
    .max_access_policy_window_bytes = 128 << 20,
    .sync_domains = 1,
    .greatest_stream_priority = -5,
};

// With 180 GB.
constexpr GpuModel kB200{
    .key = "b200",
    .title = "a B200",
    .name = "NVIDIA B200",
    .architecture = 100,
    .clock_kilohertz = 1'965'000,
    .pci_id = 0x290110de,
    .multiprocessors = 148,
    .cores_per_sm = 128,
    .threads_per_sm = 2048,
    .blocks_per_sm = 32,
    .barriers_per_sm = 64,
    .shared_bytes_per_sm = 228 << 10,
    .carveout_kilobytes = {8, 16, 32, 64, 100, 132, 164, 196, 228},
    .cluster_blocks_per_sm = 8,
    .sms_per_gpc = {20, 20, 20, 18, 18, 18, 18, 16},
    .tensor_cores = {.kept_bits = 25,
                     .fp8_kept_bits = 25,
                     .widens_fp8 = true,
                     .least_exponent = -133,
                     .least_f16_exponent = -21},
    .f32_to_f64_speed_ratio = 2,
    .memory_bytes = uint64_t{180} << 30,
    .memory_clock_kilohertz = 3'996'000,
    .memory_bus_bits = 7680,
    .has_ecc = true,
    .copy_engines = 4,
    .l2_bytes = 126 << 20,
    .max_persisting_l2_bytes = 79 << 20,
    .max_access_policy_window_bytes = 128 << 20,
    .sync_domains = 4,
    .greatest_stream_priority = -5,
};

// With 32 GB.
constexpr GpuModel kRtx5090{
    .key = "rtx5090",
    .title = "an RTX 5090",
    .name = "NVIDIA GeForce RTX 5090",
    .architecture = 120,
    .clock_kilohertz = 2'407'000,
    .pci_id = 0x2b8510de,
    .multiprocessors = 170,
    .cores_per_sm = 128,
    .threads_per_sm = 1536,
    .blocks_per_sm = 24,
    .barriers_per_sm = 24,
    .shared_bytes_per_sm = 100 << 10,
    .carveout_kilobytes = {8, 16, 32, 64, 100, 100, 100, 100, 100},
    .cluster_blocks_per_sm = 8,
    .sms_per_gpc = {16, 16, 16, 16, 16, 16, 16, 16, 14, 14, 14},
    .tensor_cores = {.kept_bits = 25, .fp8_kept_bits = 25, .least_exponent = -133, .least_f16_exponent = -21},
    .f32_to_f64_speed_ratio = 64,
    .memory_bytes = uint64_t{32} << 30,
    .memory_clock_kilohertz = 14'001'000,
    .memory_bus_bits = 512,
    .has_ecc = false,
    .copy_engines = 2,
    .l2_bytes = 96 << 20,
    .max_persisting_l2_bytes = 60 << 20,
    .max_access_policy_window_bytes = 128 << 20,
    .sync_domains = 4,
    .greatest_stream_priority = -5,
};

constexpr std::array kGpus{&kH100, &kA100, &kL40s, &kB200, &kRtx5090};

}  // namespace

std::span<const GpuModel* const> all_gpus() { return kGpus; }

const GpuModel* gpu_named(std::string_view key) {
  const auto* found = std::ranges::find(kGpus, key, &GpuModel::key);
  return found != kGpus.end() ? *found : nullptr;
}

const GpuModel& gpu_like(uint32_t architecture) {
  if (architecture >= 120) return kRtx5090;
  if (architecture >= 100) return kB200;
  if (architecture >= 90) return kH100;
  return architecture > 80 ? kL40s : kA100;
}

}  // namespace ptxemu
