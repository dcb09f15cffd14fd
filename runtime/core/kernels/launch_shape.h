// Clusters and cooperative grids: which ones a device accepts, and how many it holds.
#pragma once

#include <optional>

#include "runtime/core/kernels/kernel_limits.h"

namespace ptxemu::runtime {

// From __cluster_dims__, or else the function's attributes.
std::optional<Dim3> required_cluster(const LoadedKernel& kernel);
bool has_fixed_cluster(const LoadedKernel& kernel);  // its code says so
bool needs_cluster(const LoadedKernel& kernel);

// Every check of a launch, but for its stack. It turns the sizes that the program gave into those that run.
ApiResult<> settle_launch(const LoadedKernel& kernel, LaunchConfig& config);
// Gives a launch the cluster that its kernel requires, and checks that and its being cooperative.
ApiResult<> settle_shape(const LoadedKernel& kernel, LaunchConfig& config);
ApiResult<> settle_cluster(const LoadedKernel& kernel, LaunchConfig& config);

int resident_clusters(const LoadedKernel& kernel, const LaunchConfig& config);  // on the whole device
int largest_cluster(const LoadedKernel& kernel, const LaunchConfig& config);

}  // namespace ptxemu::runtime
