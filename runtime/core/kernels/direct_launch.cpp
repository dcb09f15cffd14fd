#include "runtime/core/kernels/direct_launch.h"

#include <algorithm>

#include "runtime/core/kernels/launch_shape.h"

namespace ptxemu::runtime {

Result<void> settle_direct_launch(const LoadedKernel& kernel, LaunchConfig& config) {
  kernel.function->max_dynamic_shared_bytes = std::max(0, opt_in_dynamic_shared_bytes(kernel));
  kernel.function->allows_large_clusters = true;
  const Outcome<> fits = settle_launch(kernel, config);
  if (fits) return {};
  return Error{ErrorKind::BadInput, {}, "an H100 would refuse this launch: " + fits.error().reason};
}

}  // namespace ptxemu::runtime
