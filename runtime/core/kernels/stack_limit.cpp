#include "runtime/core/kernels/stack_limit.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

std::shared_ptr<const StackFrames> frames_to_count(const LoadedKernel& kernel) {
  return kernel.code->stack.is_unbounded ? figures_of(kernel).frames : nullptr;
}

// Most kernels fit whatever ptxas does, and so need not wait for it.
uint64_t limit_for(const LoadedKernel& kernel, uint64_t limit_bytes) {
  const StackUse& use = kernel.code->stack;
  if (!use.is_unbounded && use.most_bytes <= limit_bytes) return limit_bytes;
  return std::max(limit_bytes, align_up<uint64_t>(figures_of(kernel).stack_bytes, kStackGranuleBytes));
}

}  // namespace

ApiResult<> settle_stack(const LoadedKernel& kernel, LaunchConfig& config) {
  config.stack_frames = frames_to_count(kernel);
  uint64_t needed = limit_for(kernel, config.stack_limit_bytes);
  if (Module& module = *kernel.function->module; module.launch_graph().calls_device_runtime()) {
    ChildKernels children;
    for (const auto& [name, is_foreseen] : module.launch_graph().children_of(kernel.function->name)) {
      const Result<const Kernel*> code = kernel.module->kernel(name);
      if (!code) continue;  // its launch will say why
      const LoadedKernel child{module.function(name), kernel.module, *code};
      children[name] = {figures_of(child).registers, static_cast<uint32_t>(max_dynamic_shared_bytes(child)),
                        frames_to_count(child)};
      if (is_foreseen) needed = limit_for(child, needed);
    }
    config.child_kernels = std::make_shared<const ChildKernels>(std::move(children));
  }
  if (needed == config.stack_limit_bytes) return {};
  if (needed > kMaxStackBytes)
    return invalid_value(
        fmt::format("a thread needs {} bytes of stack, and the most is {}", needed, kMaxStackBytes));
  if (needed * kernel.gpu().resident_threads() > kernel.gpu().memory_bytes) {
    return Failure{
        Status::OutOfMemory,
        fmt::format("a thread needs {} bytes of stack, and the device has no room for that in each of "
                    "the {} that it can hold",
                    needed, kernel.gpu().resident_threads())};
  }
  config.stack_limit_bytes = needed;
  return {};
}

}  // namespace ptxemu::runtime
