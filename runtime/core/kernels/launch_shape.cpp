#include "runtime/core/kernels/launch_shape.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/launch_directives.h"
#include "emulator/model/occupancy.h"

namespace ptxemu::runtime {
namespace {

const std::vector<uint32_t>* directive(const LoadedKernel& kernel, std::string_view name) {
  const auto& directives = kernel.code->function->directives;
  const auto found = directives.find(name);
  return found != directives.end() ? &found->second : nullptr;
}

Failure bad_cluster(std::string reason) { return {Status::InvalidClusterSize, std::move(reason)}; }

int blocks_per_sm(const LoadedKernel& kernel, const LaunchConfig& config) {
  return resident_blocks(kernel, static_cast<int>(std::min<uint64_t>(config.block.count(), INT32_MAX)),
                         config.dynamic_shared_bytes);
}

}  // namespace

bool has_fixed_cluster(const LoadedKernel& kernel) {
  return directive(kernel, "reqnctapercluster") != nullptr;
}

bool needs_cluster(const LoadedKernel& kernel) { return directive(kernel, "explicitcluster") != nullptr; }

std::optional<Dim3> required_cluster(const LoadedKernel& kernel) {
  if (const auto fixed = size_in_directive(*kernel.code->function, "reqnctapercluster")) return fixed;
  const auto& sizes = kernel.function->required_cluster;
  const Dim3 chosen{sizes[0], sizes[1], sizes[2]};
  return chosen != Dim3{0, 0, 0} ? std::optional(chosen) : std::nullopt;
}

ApiResult<> settle_cluster(const LoadedKernel& kernel, LaunchConfig& config) {
  const std::optional<Dim3> required = required_cluster(kernel);
  if (!config.cluster || *config.cluster == Dim3{0, 0, 0}) config.cluster = required;
  if (!config.cluster) {
    return needs_cluster(kernel) ? bad_cluster("the kernel needs a cluster, and the launch names none")
                                 : ApiResult<>{};
  }
  const Dim3 cluster = *config.cluster;
  const std::string text = fmt::format("the cluster is {}", cluster);
  if (!kernel.gpu().has_clusters()) {
    if (cluster.count() != 1)
      return bad_cluster(fmt::format("{}, and {} has no clusters", text, kernel.gpu().title));
    config.cluster.reset();
    return {};
  }
  if (required && *required != cluster)
    return bad_cluster(fmt::format("{}, and the kernel requires {}", text, *required));
  if (cluster.count() == 0 || config.grid.x % cluster.x != 0 || config.grid.y % cluster.y != 0 ||
      config.grid.z % cluster.z != 0) {
    return bad_cluster(fmt::format("{}, which does not divide the grid {}", text, config.grid));
  }
  if (const auto* most = directive(kernel, "maxclusterrank");
      most != nullptr && cluster.count() > most->at(0))
    return bad_cluster(fmt::format("{}, and __launch_bounds__ allows {} blocks", text, most->at(0)));
  if (cluster.count() > kMaxPortableClusterBlocks && !kernel.function->allows_large_clusters) {
    return bad_cluster(
        fmt::format("{}; more than {} blocks need cudaFuncAttributeNonPortableClusterSizeAllowed", text,
                    kMaxPortableClusterBlocks));
  }
  return {};
}

ApiResult<> settle_shape(const LoadedKernel& kernel, LaunchConfig& config) {
  if (auto settled = settle_cluster(kernel, config); !settled) return settled;
  if (config.cluster && config.cluster->count() > kMaxClusterBlocks)
    return bad_cluster(fmt::format("a cluster has at most {} blocks", kMaxClusterBlocks));
  if (!config.cooperative) return {};
  const uint64_t room = config.cluster
                            ? resident_clusters(kernel, config) * config.cluster->count()
                            : uint64_t{kernel.gpu().multiprocessors} * blocks_per_sm(kernel, config);
  if (config.grid.count() <= room) return {};
  return Failure{Status::CooperativeLaunchTooLarge,
                 fmt::format("a cooperative grid must be resident, and {} of its {} blocks fit", room,
                             config.grid.count())};
}

ApiResult<> settle_launch(const LoadedKernel& kernel, LaunchConfig& config) {
  apply_directives(*kernel.code->function, config.grid, config.block);
  ApiResult<> fits = check_launch(kernel, config.grid, config.block, config.dynamic_shared_bytes);
  return fits ? settle_shape(kernel, config) : fits;
}

int resident_clusters(const LoadedKernel& kernel, const LaunchConfig& config) {
  if (!config.cluster) return 0;
  return resident_clusters(kernel.gpu(), config.cluster->count(), blocks_per_sm(kernel, config));
}

int largest_cluster(const LoadedKernel& kernel, const LaunchConfig& config) {
  if (blocks_per_sm(kernel, config) == 0) return 0;
  return static_cast<int>(kernel.function->allows_large_clusters ? kMaxClusterBlocks
                                                                 : kMaxPortableClusterBlocks);
}

}  // namespace ptxemu::runtime
