#include "runtime/core/kernels/direct_launch.h"

#include <fmt/core.h>

#include "runtime/core/kernels/launch_shape.h"
#include "runtime/core/kernels/stack_limit.h"
#include "support/bits.h"

namespace ptxemu::runtime {

Result<void> settle_direct_launch(const LoadedKernel& kernel, LaunchConfig& config) {
  if (config.stack_limit_bytes > kMaxStackBytes)
    return Error{ErrorKind::BadInput, {}, fmt::format("a stack has at most {} bytes", kMaxStackBytes)};
  config.stack_limit_bytes = align_up<uint64_t>(config.stack_limit_bytes, kStackGranuleBytes);
  kernel.function->allows_large_clusters = true;
  ApiResult<> fits = settle_launch(kernel, config);
  if (fits) fits = check_registers(kernel, config.block);
  if (fits) fits = settle_stack(kernel, config);
  if (fits) return {};
  return Error{ErrorKind::BadInput,
               {},
               fmt::format("{} would refuse this launch: {}", kernel.gpu().title, fits.error().reason)};
}

}  // namespace ptxemu::runtime
