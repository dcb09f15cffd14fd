#include "runtime/core/kernels/kernel_limits.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "runtime/core/h100.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kSharedGranuleBytes = 128;

std::optional<Dim3> dimensions_in_directive(const LoadedKernel& kernel, std::string_view name) {
  const auto& directives = kernel.code->function->directives;
  const auto found = directives.find(name);
  if (found == directives.end()) return std::nullopt;
  std::vector<uint32_t> values = found->second;
  values.resize(3, 1);
  return Dim3{values[0], values[1], values[2]};
}

Outcome<> check_size(std::string_view what, const Dim3& size, const Dim3& limit) {
  for (const auto& [axis, member] : {std::pair{'x', &Dim3::x}, {'y', &Dim3::y}, {'z', &Dim3::z}}) {
    if (size.*member == 0 || size.*member > limit.*member) {
      return invalid_value(fmt::format("the {} is {}, and its {} must be from 1 to {}", what, to_string(size),
                                       axis, limit.*member));
    }
  }
  return {};
}

uint64_t divide_up(uint64_t value, uint64_t unit) { return (value + unit - 1) / unit; }

}  // namespace

std::string to_string(const Dim3& size) { return fmt::format("({},{},{})", size.x, size.y, size.z); }

int max_threads_per_block(const LoadedKernel& kernel) {
  const Dim3 bound = dimensions_in_directive(kernel, "maxntid")
                         .value_or(dimensions_in_directive(kernel, "reqntid").value_or(h100::kMaxBlock));
  return static_cast<int>(std::min<uint64_t>(bound.count(), h100::kMaxThreadsPerBlock));
}

int max_dynamic_shared_bytes(const LoadedKernel& kernel) {
  const int chosen = kernel.function->max_dynamic_shared_bytes;
  if (chosen != Function::kUnset) return chosen;
  return std::max(0, h100::kSharedBytesPerBlock - static_cast<int>(kernel.code->static_shared_bytes));
}

// With CUDA 13.0 an H200 gives cudaErrorInvalidValue for all of these, not cudaErrorInvalidConfiguration.
Outcome<> check_launch(const LoadedKernel& kernel, const Dim3& grid, const Dim3& block,
                       uint64_t dynamic_shared_bytes) {
  if (auto fits = check_size("grid", grid, h100::kMaxGrid); !fits) return fits;
  if (auto fits = check_size("block", block, h100::kMaxBlock); !fits) return fits;
  if (const uint64_t most = max_threads_per_block(kernel); block.count() > most) {
    return invalid_value(
        fmt::format("the block has {} threads, and {} {}", block.count(),
                    most < h100::kMaxThreadsPerBlock ? "__launch_bounds__ allows" : "the limit is", most));
  }
  if (const auto required = dimensions_in_directive(kernel, "reqntid"); required && *required != block) {
    return invalid_value(
        fmt::format("the block is {}, and the kernel requires {}", to_string(block), to_string(*required)));
  }
  if (const uint64_t most = max_dynamic_shared_bytes(kernel); dynamic_shared_bytes > most) {
    return invalid_value(
        fmt::format("it asks for {} bytes of dynamic shared memory, and "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize is {}",
                    dynamic_shared_bytes, most));
  }
  return {};
}

int resident_blocks(const LoadedKernel& kernel, int threads, uint64_t dynamic_shared_bytes) {
  if (threads > h100::kMaxThreadsPerBlock) return 0;
  if (dynamic_shared_bytes > static_cast<uint64_t>(max_dynamic_shared_bytes(kernel))) return 0;
  const uint64_t shared_bytes =
      kernel.code->static_shared_bytes + dynamic_shared_bytes + h100::kReservedSharedBytesPerBlock;
  const uint64_t by_shared =
      h100::kSharedBytesPerSm / kSharedGranuleBytes / divide_up(shared_bytes, kSharedGranuleBytes);
  const uint64_t by_warps = h100::kMaxThreadsPerSm / h100::kWarpSize / divide_up(threads, h100::kWarpSize);
  return static_cast<int>(std::min<uint64_t>({by_shared, by_warps, h100::kMaxBlocksPerSm}));
}

// An H200 does not take the reserved bytes off here.
uint64_t dynamic_shared_bytes_left(const LoadedKernel& kernel, int blocks) {
  const int share = h100::kSharedBytesPerSm / blocks / kSharedGranuleBytes * kSharedGranuleBytes;
  return std::clamp(share - static_cast<int>(kernel.code->static_shared_bytes), 0,
                    max_dynamic_shared_bytes(kernel));
}

}  // namespace ptxemu::runtime
