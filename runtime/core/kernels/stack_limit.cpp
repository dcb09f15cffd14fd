#include "runtime/core/kernels/stack_limit.h"

#include <fmt/core.h>

#include "runtime/core/h100.h"
#include "support/bits.h"

namespace ptxemu::runtime {
namespace {

constexpr uint64_t kStackGranuleBytes = 16;
constexpr uint64_t kLargestStackBytes = 523'712;
constexpr uint64_t kResidentThreads = uint64_t{h100::kMultiprocessors} * h100::kMaxThreadsPerSm;

}  // namespace

Outcome<> settle_stack(const LoadedKernel& kernel, uint64_t limit_bytes, LaunchConfig& config) {
  config.stack_limit_bytes = limit_bytes;
  const StackUse& use = kernel.code->stack;
  if (!use.is_unbounded && use.most_bytes <= limit_bytes) return {};
  const Figures& figures = figures_of(kernel);
  if (use.is_unbounded) config.stack_frames = figures.frames;
  const uint64_t needed = align_up<uint64_t>(figures.stack_bytes, kStackGranuleBytes);
  if (needed <= limit_bytes) return {};
  if (needed > kLargestStackBytes)
    return invalid_value(
        fmt::format("a thread needs {} bytes of stack, and the most is {}", needed, kLargestStackBytes));
  if (needed * kResidentThreads > h100::kMemoryBytes) {
    return Failure{
        Status::OutOfMemory,
        fmt::format("a thread needs {} bytes of stack, and the device has no room for that in each of "
                    "the {} that it can hold",
                    needed, kResidentThreads)};
  }
  config.stack_limit_bytes = needed;
  return {};
}

}  // namespace ptxemu::runtime
