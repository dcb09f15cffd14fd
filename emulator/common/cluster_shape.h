#pragma once

#include <cstdint>

#include "emulator/common/launch.h"
#include "emulator/model/gpu.h"

namespace ptxemu {

// How a grid is cut into clusters. A launch without clusters is one of clusters of one CTA. CTAs, clusters
// and ranks all count with x fastest.
struct ClusterShape {
  ClusterShape(Dim3 grid_ctas, Dim3 cluster_ctas) : grid(grid_ctas), size(cluster_ctas) {}
  explicit ClusterShape(const LaunchConfig& config)
      : ClusterShape(config.grid, config.cluster.value_or(Dim3{})) {}

  // The rest are for a valid shape only.
  bool valid() const {
    const auto divides = [](uint32_t part, uint32_t whole) {
      return part - 1 < kMaxClusterBlocks && whole % part == 0;
    };
    return divides(size.x, grid.x) && divides(size.y, grid.y) && divides(size.z, grid.z) &&
           size.count() <= kMaxClusterBlocks;
  }
  uint32_t ctas() const { return size.count(); }
  Dim3 clusters() const { return {grid.x / size.x, grid.y / size.y, grid.z / size.z}; }

  uint64_t cta_at(uint64_t cluster, uint32_t rank) const {
    const Dim3 outer = clusters().at(cluster);
    const Dim3 inner = size.at(rank);
    return index_in(grid,
                    {outer.x * size.x + inner.x, outer.y * size.y + inner.y, outer.z * size.z + inner.z});
  }
  uint64_t cluster_of(uint64_t cta) const {
    const Dim3 id = grid.at(cta);
    return index_in(clusters(), {id.x / size.x, id.y / size.y, id.z / size.z});
  }
  uint32_t rank_of(uint64_t cta) const {
    const Dim3 id = grid.at(cta);
    return index_in(size, {id.x % size.x, id.y % size.y, id.z % size.z});
  }
  uint64_t peer_of(uint64_t cta, uint32_t rank) const { return cta_at(cluster_of(cta), rank); }

  Dim3 grid;
  Dim3 size;

 private:
  static uint64_t index_in(Dim3 whole, Dim3 id) { return (uint64_t{id.z} * whole.y + id.y) * whole.x + id.x; }
};

}  // namespace ptxemu
