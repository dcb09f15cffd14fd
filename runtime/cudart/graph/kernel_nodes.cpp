// Kernel nodes and their attributes.
#include "emulator/common/launch_directives.h"
#include "runtime/core/kernels/launch_shape.h"
#include "runtime/cudart/attributes.h"
#include "runtime/cudart/graph/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

LaunchRequest attributes_of(const KernelAction& action) {
  const bool cluster_is_kernels = action.config.cluster == required_cluster(action.kernel);
  return {.cluster = cluster_is_kernels ? std::nullopt : action.config.cluster,
          .cooperative = action.config.cooperative,
          .hints = action.hints};
}

ApiResult<> set_attributes(KernelAction& action, const LaunchRequest& request) {
  LaunchConfig config = action.config;
  config.cluster = request.cluster;
  config.cooperative = request.cooperative;
  if (auto fits = settle_shape(action.kernel, config); !fits) return fits;
  action.config = std::move(config);
  action.hints = request.hints;
  return {};
}

bool is_node_attribute(cudaLaunchAttributeID id) {
  return id != cudaLaunchAttributeIgnore && id != cudaLaunchAttributeSynchronizationPolicy &&
         id != cudaLaunchAttributeProgrammaticStreamSerialization &&
         id != cudaLaunchAttributeProgrammaticEvent && id != cudaLaunchAttributeLaunchCompletionEvent &&
         id <= cudaLaunchAttributeNvlinkUtilCentricScheduling;
}

}  // namespace

Describe ptxemu::runtime::describe_kernel(const cudaKernelNodeParams* parameters) {
  return [parameters](ApiCall& call, Graph&, const Node* node) -> ApiResult<NodeContent> {
    if (parameters == nullptr) return invalid_value();
    if (auto healthy = call.check_healthy(); !healthy) return healthy.error();
    const auto function = call.function(parameters->func);
    if (!function) return Failure{Status::InvalidFunction};
    const auto* before = node != nullptr ? node->action<KernelAction>() : nullptr;
    LaunchRequest request = before != nullptr ? attributes_of(*before) : LaunchRequest{};
    request.function = *function;
    request.handle = parameters->func;
    request.grid = to_dim3(parameters->gridDim);
    request.block = to_dim3(parameters->blockDim);
    request.dynamic_shared_bytes = parameters->sharedMemBytes;
    request.arguments = parameters->kernelParams;
    request.call = call.record();
    request.is_for_graph = true;
    if (parameters->extra != nullptr) {
      const auto packed = packed_arguments(parameters->extra);
      if (!packed || !*packed || parameters->kernelParams != nullptr) return invalid_value();
      request.packed_arguments = **packed;
    }
    auto action = describe_launch(call.device(), request);
    if (!action) return action.error();
    return NodeContent{*std::move(action), call.record()};
  };
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                   const cudaGraphNode_t* dependencies, size_t count,
                                   const cudaKernelNodeParams* parameters) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_kernel(parameters));
}

cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t node, const cudaKernelNodeParams* parameters) {
  return set_node(__func__, node, describe_kernel(parameters));
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  return set_exec_node(__func__, executable, node, describe_kernel(parameters));
}

cudaError_t cudaGraphKernelNodeGetParams(cudaGraphNode_t handle, cudaKernelNodeParams* parameters) {
  return action_api<KernelAction>(__func__, handle, [&](ApiCall&, Node& node, KernelAction& action) {
    LaunchConfig& config = action.config;
    const Dim3 grid = grid_as_given(*action.kernel.code->function, config.grid);
    node.lent.clear();
    for (const KernelParameter& parameter : action.kernel.code->parameters)
      node.lent.push_back(config.arguments.data() + parameter.offset);
    return give(parameters, {const_cast<void*>(action.handle), dim3(grid.x, grid.y, grid.z),
                             dim3(config.block.x, config.block.y, config.block.z),
                             config.dynamic_shared_bytes, node.lent.data(), nullptr});
  });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t handle, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue* value) {
  return action_api<KernelAction>(__func__, handle,
                                  [&](ApiCall&, Node&, KernelAction& action) -> ApiResult<> {
                                    if (value == nullptr || !is_node_attribute(id)) return invalid_value();
                                    LaunchRequest request = attributes_of(action);
                                    auto applied = apply_attribute(request, id, *value);
                                    return applied ? set_attributes(action, request) : applied;
                                  });
}

cudaError_t cudaGraphKernelNodeGetAttribute(cudaGraphNode_t handle, cudaKernelNodeAttrID id,
                                            cudaKernelNodeAttrValue* value) {
  return action_api<KernelAction>(__func__, handle,
                                  [&](ApiCall&, Node&, KernelAction& action) -> ApiResult<> {
                                    if (!is_node_attribute(id)) return invalid_value();
                                    cudaKernelNodeAttrValue kept = hint_or_default(action.hints, id);
                                    const std::optional<Dim3>& cluster = action.config.cluster;
                                    if (id == cudaLaunchAttributeCooperative)
                                      kept.cooperative = action.config.cooperative ? 1 : 0;
                                    if (id == cudaLaunchAttributeClusterDimension && cluster)
                                      kept.clusterDim = {cluster->x, cluster->y, cluster->z};
                                    return give(value, kept);
                                  });
}

cudaError_t cudaGraphKernelNodeCopyAttributes(cudaGraphNode_t to, cudaGraphNode_t from) {
  return action_api<KernelAction>(__func__, to, [&](ApiCall&, Node&, KernelAction& action) {
    const Node* source = Node::find(from);
    const auto* other = source != nullptr ? source->action<KernelAction>() : nullptr;
    return other != nullptr ? set_attributes(action, attributes_of(*other)) : invalid_value();
  });
}
