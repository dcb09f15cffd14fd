#include "runtime/cudart/attributes.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>

#include "runtime/core/environment.h"

namespace ptxemu::runtime {
namespace {

bool is_valid(const cudaAccessPolicyWindow& window) {
  return window.num_bytes <= visible_gpu().max_access_policy_window_bytes && window.hitRatio >= 0 &&
         window.hitRatio <= 1 && window.hitProp <= cudaAccessPropertyPersisting &&
         window.missProp < cudaAccessPropertyPersisting;
}

bool is_valid(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  switch (id) {
    case cudaLaunchAttributeAccessPolicyWindow: return is_valid(value.accessPolicyWindow);
    case cudaLaunchAttributeMemSyncDomain: return value.memSyncDomain <= cudaLaunchMemSyncDomainRemote;
    case cudaLaunchAttributeMemSyncDomainMap:
      return std::max(value.memSyncDomainMap.default_, value.memSyncDomainMap.remote) <
             visible_gpu().sync_domains;
    case cudaLaunchAttributeSynchronizationPolicy:
      return value.syncPolicy >= cudaSyncPolicyAuto && value.syncPolicy <= cudaSyncPolicyBlockingSync;
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
      return value.clusterSchedulingPolicyPreference <= cudaClusterSchedulingPolicyLoadBalancing;
    case cudaLaunchAttributePreferredSharedMemoryCarveout: {
      const auto percent = static_cast<int>(value.sharedMemCarveout);
      return percent >= cudaSharedmemCarveoutDefault && percent <= cudaSharedmemCarveoutMaxShared;
    }
    default: return true;
  }
}

}  // namespace

ApiResult<> keep_hint(Hints& hints, cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  if (!is_valid(id, value))
    return invalid_value(fmt::format("the value of its attribute {} is out of range", static_cast<int>(id)));
  cudaLaunchAttributeValue kept = value;
  if (id == cudaLaunchAttributePriority)
    kept.priority = std::clamp(value.priority, visible_gpu().greatest_stream_priority, 0);
  hints[id] = std::bit_cast<Hints::mapped_type>(kept);
  return {};
}

cudaLaunchAttributeValue hint_or_default(const Hints& hints, cudaLaunchAttributeID id) {
  if (const auto kept = hints.find(id); kept != hints.end())
    return std::bit_cast<cudaLaunchAttributeValue>(kept->second);
  cudaLaunchAttributeValue value{};
  if (id == cudaLaunchAttributeSynchronizationPolicy)
    std::memset(&value, 0xFF, sizeof value.syncPolicy);  // as an H200 says
  if (id == cudaLaunchAttributeMemSyncDomainMap) value.memSyncDomainMap = {0, 1};
  return value;
}

// Kernels run one at a time and in order, which honours every attribute that only permits or hints.
ApiResult<> apply_attribute(LaunchRequest& request, cudaLaunchAttributeID id,
                            const cudaLaunchAttributeValue& value) {
  switch (id) {
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributeLaunchCompletionEvent: return {};
    case cudaLaunchAttributeCooperative: request.cooperative = value.cooperative != 0; return {};
    case cudaLaunchAttributeClusterDimension:
      request.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      return {};
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      request.may_start_early = value.programmaticStreamSerializationAllowed != 0;
      return {};
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling: return keep_hint(request.hints, id, value);
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      if (value.deviceUpdatableKernelNode.deviceUpdatable == 0) return {};
      return unsupported("graph nodes that kernels update are not supported");
    default: return invalid_value(fmt::format("{} is no attribute of a launch", static_cast<int>(id)));
  }
}

ApiResult<> apply_config(LaunchRequest& request, const cudaLaunchConfig_t& config) {
  request.grid = to_dim3(config.gridDim);
  request.block = to_dim3(config.blockDim);
  request.dynamic_shared_bytes = static_cast<uint32_t>(config.dynamicSmemBytes);  // all that the driver takes
  if (config.attrs == nullptr && config.numAttrs != 0) return invalid_value();
  for (const cudaLaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (auto applied = apply_attribute(request, attribute.id, attribute.val); !applied) return applied;
  }
  return {};
}

ApiResult<std::optional<std::span<const std::byte>>> packed_arguments(void** extra) {
  enum Key : uintptr_t { kEnd, kBuffer, kSize };
  const std::byte* buffer = nullptr;
  const size_t* size = nullptr;
  for (; reinterpret_cast<uintptr_t>(extra[0]) != kEnd; extra += 2) {
    switch (reinterpret_cast<uintptr_t>(extra[0])) {
      case kBuffer: buffer = static_cast<const std::byte*>(extra[1]); break;
      case kSize: size = static_cast<const size_t*>(extra[1]); break;
      default: return invalid_value();
    }
  }
  return buffer != nullptr && size != nullptr ? std::optional(std::span(buffer, *size)) : std::nullopt;
}

}  // namespace ptxemu::runtime
