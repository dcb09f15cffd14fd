#include "runtime/core/kernels/kernel_limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/launch_directives.h"
#include "emulator/model/occupancy.h"

namespace ptxemu::runtime {
namespace {

uint64_t threads_allowed_by_bounds(const LoadedKernel& kernel) {
  const Dim3 bound = size_in_directive(*kernel.code->function, "maxntid").value_or(kMaxBlock);
  return std::min<uint64_t>(bound.count(), kMaxThreadsPerBlock);
}

int carveout_percent(const Function& function) {
  constexpr int kByCachePreference[] = {100, 100, 0, 50};
  const int chosen = function.shared_carveout_percent;
  return chosen != Function::kUnset ? chosen : kByCachePreference[function.cache_preference];
}

ApiResult<> check_size(std::string_view what, const Dim3& size, const Dim3& limit) {
  for (const auto& [axis, member] : {std::pair{'x', &Dim3::x}, {'y', &Dim3::y}, {'z', &Dim3::z}}) {
    if (size.*member == 0 || size.*member > limit.*member) {
      return invalid_value(
          fmt::format("the {} is {}, and its {} must be from 1 to {}", what, size, axis, limit.*member));
    }
  }
  return {};
}

}  // namespace

int max_threads_per_block(const LoadedKernel& kernel) {
  return static_cast<int>(
      std::min<uint64_t>(threads_allowed_by_bounds(kernel), most_threads_for(figures_of(kernel).registers)));
}

int max_dynamic_shared_bytes(const LoadedKernel& kernel) {
  const int chosen = kernel.function->max_dynamic_shared_bytes;
  if (chosen != Function::kUnset) return chosen;
  if (kernel.function->module->is_direct()) return std::max(0, opt_in_dynamic_shared_bytes(kernel));
  return std::max(0, static_cast<int>(kSharedBytesPerBlock - kernel.code->static_shared_bytes));
}

int opt_in_dynamic_shared_bytes(const LoadedKernel& kernel) {
  return static_cast<int>(kernel.gpu().shared_bytes_per_block_opt_in() - kernel.code->static_shared_bytes);
}

// With CUDA 13.0 an H200 gives cudaErrorInvalidValue for all of these, not cudaErrorInvalidConfiguration.
ApiResult<> check_launch(const LoadedKernel& kernel, const Dim3& grid, const Dim3& block,
                         uint64_t dynamic_shared_bytes) {
  if (auto fits = check_size("grid", grid, kMaxGrid); !fits) return fits;
  if (auto fits = check_size("block", block, kMaxBlock); !fits) return fits;
  if (const uint64_t most = threads_allowed_by_bounds(kernel); block.count() > most) {
    return invalid_value(fmt::format("the block has {} threads, and {} {}", block.count(),
                                     most < kMaxThreadsPerBlock ? "__launch_bounds__ allows" : "the limit is",
                                     most));
  }
  if (const auto required = size_in_directive(*kernel.code->function, "reqntid");
      required && *required != block) {
    return invalid_value(fmt::format("the block is {}, and the kernel requires {}", block, *required));
  }
  if (const uint64_t most = max_dynamic_shared_bytes(kernel); dynamic_shared_bytes > most) {
    return invalid_value(
        fmt::format("it asks for {} bytes of dynamic shared memory, and "
                    "cudaFuncAttributeMaxDynamicSharedMemorySize is {}",
                    dynamic_shared_bytes, most));
  }
  return {};
}

ApiResult<> check_registers(const LoadedKernel& kernel, const Dim3& block) {
  // Most launches fit whatever ptxas does, and so need not wait for it.
  if (block.count() <= most_threads_for(kMaxRegistersPerThread) ||
      threads_that_ptxas_provides_for(*kernel.code->function))
    return {};
  const uint32_t registers = figures_of(kernel).registers;
  if (block.count() <= most_threads_for(registers)) return {};
  return Failure{
      Status::LaunchOutOfResources,
      fmt::format("the block has {0} threads, and at {1} registers each only {2} fit; use smaller blocks, "
                  "or __launch_bounds__({0})",
                  block.count(), registers, most_threads_for(registers))};
}

int resident_blocks(const LoadedKernel& kernel, int threads, uint64_t dynamic_shared_bytes) {
  if (dynamic_shared_bytes > static_cast<uint64_t>(max_dynamic_shared_bytes(kernel))) return 0;
  const Figures& figures = figures_of(kernel);
  return resident_blocks(kernel.gpu(), {static_cast<uint32_t>(threads), figures.registers, figures.barriers,
                                        kernel.code->static_shared_bytes + dynamic_shared_bytes,
                                        carveout_percent(*kernel.function)});
}

// An H200 does not take the reserved bytes off here.
uint64_t dynamic_shared_bytes_left(const LoadedKernel& kernel, int blocks) {
  const auto share =
      static_cast<int>(shared_bytes_for_each(kernel.gpu(), blocks, carveout_percent(*kernel.function)));
  return std::clamp(share - static_cast<int>(kernel.code->static_shared_bytes), 0,
                    max_dynamic_shared_bytes(kernel));
}

}  // namespace ptxemu::runtime
