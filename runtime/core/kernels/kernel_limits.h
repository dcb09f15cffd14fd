// What the device allows a kernel, and how many of its blocks fit on a multiprocessor.
#pragma once

#include <cstdint>
#include <memory>

#include "emulator/emulator.h"
#include "runtime/core/kernels/module.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

// A function whose code is ready.
struct LoadedKernel {
  std::shared_ptr<Function> function;
  std::shared_ptr<LoadedModule> module;
  const Kernel* code = nullptr;

  const GpuModel& gpu() const { return *code->program->gpu; }
};

inline const Figures& figures_of(const LoadedKernel& kernel) {
  return kernel.function->module->figures().of(*kernel.code);
}

int max_threads_per_block(const LoadedKernel& kernel);
int max_dynamic_shared_bytes(const LoadedKernel& kernel);
int opt_in_dynamic_shared_bytes(const LoadedKernel& kernel);  // the most that the last can be raised to
ApiResult<> check_launch(const LoadedKernel& kernel, const Dim3& grid, const Dim3& block,
                         uint64_t dynamic_shared_bytes);
ApiResult<> check_registers(const LoadedKernel& kernel, const Dim3& block);

int resident_blocks(const LoadedKernel& kernel, int threads, uint64_t dynamic_shared_bytes);
uint64_t dynamic_shared_bytes_left(const LoadedKernel& kernel, int blocks);

}  // namespace ptxemu::runtime
