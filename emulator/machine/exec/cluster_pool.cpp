#include "emulator/machine/exec/cluster_pool.h"

#include <algorithm>

#include "emulator/machine/exec/cluster.h"

namespace ptxemu {
namespace {

constexpr size_t kMostKept = 32;
constexpr uint64_t kLargestKeptBytes = 1 << 20;

uint64_t bytes_of_cluster(const LaunchContext& context) {
  const Routine& kernel = context.program().kernel();
  const uint64_t of_thread = uint64_t{kernel.register_cells} * sizeof(uint32_t) + kernel.frame.bytes;
  return (of_thread * context.config().block.count() + context.packed_shared_bytes()) * context.shape.ctas();
}

}  // namespace

ClusterPool::ClusterPool() = default;
ClusterPool::~ClusterPool() = default;

ClusterPool::Shape::Shape(const LaunchContext& context)
    : program(context.launch->program),
      block(context.config().block),
      cluster(context.shape.size),
      dynamic_shared_bytes(context.config().dynamic_shared_bytes) {}

std::unique_ptr<Cluster> ClusterPool::take(const LaunchContext& context) {
  const Shape wanted(context);
  std::unique_lock lock(mutex_);
  const auto found =
      std::find_if(kept_.rbegin(), kept_.rend(), [&](const auto& each) { return each.first == wanted; });
  if (found == kept_.rend()) {
    lock.unlock();
    return std::make_unique<Cluster>(context);
  }
  std::unique_ptr<Cluster> cluster = std::move(found->second);
  kept_.erase(std::next(found).base());
  lock.unlock();
  cluster->attach(context);
  return cluster;
}

void ClusterPool::keep(std::unique_ptr<Cluster> cluster, const LaunchContext& context) {
  if (!cluster->has_finished()) return;
  // A listener may know a cluster, or its shared memory, by where it lies.
  if (context.in_order() || bytes_of_cluster(context) > kLargestKeptBytes) return;
  cluster->detach();
  const std::lock_guard lock(mutex_);
  if (kept_.size() == kMostKept) kept_.erase(kept_.begin());
  kept_.emplace_back(Shape(context), std::move(cluster));
}

}  // namespace ptxemu
