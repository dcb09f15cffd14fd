#pragma once

#include <memory>

#include "runtime/core/device.h"

namespace ptxemu::runtime {

struct LaunchRequest {
  std::shared_ptr<Function> function;
  Dim3 grid;
  Dim3 block;
  uint64_t dynamic_shared_bytes = 0;
  void** arguments = nullptr;  // a pointer to each
  HostCallRef call;
  bool result_is_dropped = false;  // as by <<<>>>
};

struct RefusedLaunch {
  Failure failure;
  EntryId unseen = EntryId::None;  // an api-error, to withdraw if the program is told of the failure
};

// Checks a launch, and queues it.
Result<void, RefusedLaunch> launch(Device& device, Stream& stream, const LaunchRequest& request);

RefusedLaunch refuse_launch(Device& device, const LaunchRequest& request, const Failure& failure,
                            std::vector<AllocationRef> not_written = {});

}  // namespace ptxemu::runtime
