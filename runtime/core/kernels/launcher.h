#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtime/core/device.h"

namespace ptxemu::runtime {

struct LaunchRequest {
  std::shared_ptr<Function> function;
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared_bytes = 0;
  void** arguments = nullptr;  // a pointer to each
  HostCallRef call;
  bool result_is_dropped = false;                              // as by <<<>>>
  const void* handle = nullptr;                                // by which the program named the kernel
  std::optional<std::span<const std::byte>> packed_arguments;  // in place of `arguments`
  std::optional<Dim3> cluster;
  bool cooperative = false;
  bool may_start_early = false;            // a programmatic dependent launch
  const DriverContext* context = nullptr;  // if not the current one
  Hints hints;
  bool is_for_graph = false;  // whose instantiation checks the registers
  Status bad_size =
      Status::InvalidValue;  // CUDA 12 has another error for a grid or block that no kernel may have
};

struct RefusedLaunch {
  Failure failure;
  EntryId unseen = EntryId::None;  // an api-error, to withdraw if the program is told of the failure
};

// Checks a launch.
ApiResult<KernelAction> describe_launch(Device& device, const LaunchRequest& request);
// Checks a launch, and queues it.
Result<void, RefusedLaunch> launch(Device& device, Stream& stream, const LaunchRequest& request);

RefusedLaunch refuse_launch(Device& device, const LaunchRequest& request, const Failure& failure,
                            std::vector<AllocationRef> not_written = {});

}  // namespace ptxemu::runtime
