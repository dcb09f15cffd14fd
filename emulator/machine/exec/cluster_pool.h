#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "emulator/machine/exec/launch_context.h"

namespace ptxemu {

class Cluster;

// Making a cluster takes longer than running a small launch, so the last few are kept for launches of the
// same shape. Safe from any thread.
class ClusterPool {
 public:
  ClusterPool();
  ~ClusterPool();

  std::unique_ptr<Cluster> take(const LaunchContext& context);
  void keep(std::unique_ptr<Cluster> cluster, const LaunchContext& context);  // if it has finished

 private:
  struct Shape {
    explicit Shape(const LaunchContext& context);
    bool operator==(const Shape&) const = default;

    std::shared_ptr<const Program> program;
    Dim3 block;
    Dim3 cluster;
    uint32_t dynamic_shared_bytes;
  };

  std::mutex mutex_;
  std::vector<std::pair<Shape, std::unique_ptr<Cluster>>> kept_;  // the oldest first
};

}  // namespace ptxemu
