#pragma once

#include "runtime/core/device.h"
#include "runtime/core/graph/executable.h"

namespace ptxemu::runtime {

// Queues an operation for each node. Those of a conditional node's body follow when it has been decided.
// The caller does not hold Device::graph_mutex().
ApiResult<> launch_graph(Device& device, Stream& stream, Executable& executable, const HostCallRef& call);

}  // namespace ptxemu::runtime
