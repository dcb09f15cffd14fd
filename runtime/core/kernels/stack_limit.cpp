#include "runtime/core/kernels/stack_limit.h"

#include <fmt/core.h>

#include "support/bits.h"

namespace ptxemu::runtime {

Outcome<> settle_stack(const LoadedKernel& kernel, uint64_t limit_bytes, LaunchConfig& config) {
  config.stack_limit_bytes = limit_bytes;
  const StackUse& use = kernel.code->stack;
  if (!use.is_unbounded && use.most_bytes <= limit_bytes) return {};
  const Figures& figures = figures_of(kernel);
  if (use.is_unbounded) config.stack_frames = figures.frames;
  const uint64_t needed = align_up<uint64_t>(figures.stack_bytes, kStackGranuleBytes);
  if (needed <= limit_bytes) return {};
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
