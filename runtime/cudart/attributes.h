// Launch attributes, which launches, streams and kernel nodes share.
#pragma once

#include "runtime/core/kernels/launcher.h"
#include "runtime/cudart/api.h"

namespace ptxemu::runtime {

inline Dim3 to_dim3(const dim3& size) { return {size.x, size.y, size.z}; }

ApiResult<> keep_hint(Hints& hints, cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value);
cudaLaunchAttributeValue hint_or_default(const Hints& hints, cudaLaunchAttributeID id);

// Those that name events are left to the caller.
ApiResult<> apply_attribute(LaunchRequest& request, cudaLaunchAttributeID id,
                            const cudaLaunchAttributeValue& value);
ApiResult<> apply_config(LaunchRequest& request, const cudaLaunchConfig_t& config);

// The driver's way to pass arguments: a list of keys and values. Nothing unless it names a buffer and a size.
ApiResult<std::optional<std::span<const std::byte>>> packed_arguments(void** extra);

}  // namespace ptxemu::runtime
