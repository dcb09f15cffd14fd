// Instantiating, updating and launching graphs.
#include "runtime/core/graph/launch.h"
#include "runtime/core/transfers.h"
#include "runtime/cudart/graph/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr uint64_t kFlags = cudaGraphInstantiateFlagAutoFreeOnLaunch | cudaGraphInstantiateFlagUpload |
                            cudaGraphInstantiateFlagDeviceLaunch | cudaGraphInstantiateFlagUseNodePriority;

cudaError_t executable_api(ApiName name, cudaGraphExec_t handle, const auto& body) {
  return graphs_api(name, [&](ApiCall& call) -> ApiResult<> {
    const auto executable = call.device().executables().find(handle);
    if (!executable) return invalid_value();
    return body(call, *executable);
  });
}

ApiResult<> instantiate(ApiCall& call, cudaGraphExec_t* handle, Graph& graph,
                        cudaGraphInstantiateParams& parameters) {
  parameters.result_out = cudaGraphInstantiateError;
  parameters.errNode_out = nullptr;
  ApiResult<> allowed = call.check_healthy();
  if (allowed) allowed = call.device().captures().check_unsafe_call();
  for_each_node(graph, [&](const Node& node) {
    if (const Memset* memset = node.action<Memset>(); memset != nullptr && allowed)
      allowed = check_memset(call.device(), *memset);
  });
  for (const auto& node : graph.nodes()) {
    if (allowed) allowed = check_registers(call, node->content.action);
  }
  if (!allowed) return allowed;
  const uint64_t flags = parameters.flags;
  const bool frees = (flags & cudaGraphInstantiateFlagAutoFreeOnLaunch) != 0;
  if (handle == nullptr || (flags & ~kFlags) != 0 ||
      (frees && (flags & cudaGraphInstantiateFlagDeviceLaunch) != 0))
    return invalid_value();
  auto executable = Executable::instantiate(graph, flags & ~uint64_t{cudaGraphInstantiateFlagUpload}, frees);
  if (!executable) {
    if (executable.error() == Flaw::AlreadyInstantiated) return Failure{Status::NotSupported};
    parameters.result_out = executable.error() == Flaw::Cycle ? cudaGraphInstantiateInvalidStructure
                            : executable.error() == Flaw::NodeOutOfPlace
                                ? cudaGraphInstantiateNodeOperationNotSupported
                                : cudaGraphInstantiateConditionalHandleUnused;
    return invalid_value();
  }
  parameters.result_out = cudaGraphInstantiateSuccess;
  (*executable)->context = &ApiCall::context();
  return give(handle, static_cast<cudaGraphExec_t>(call.device().executables().add(*std::move(executable))));
}

ApiResult<> check_can_be_disabled(const Node& node) {
  return require(node.action<KernelAction>() != nullptr || node.action<LibraryAction>() != nullptr ||
                 node.action<CopyAction>() != nullptr || node.action<Memset>() != nullptr);
}

}  // namespace

cudaError_t cudaGraphInstantiateWithParams(cudaGraphExec_t* handle, cudaGraph_t graph,
                                           cudaGraphInstantiateParams* parameters) {
  return graph_api(__func__, graph, [&](ApiCall& call, Graph& found) {
    return parameters != nullptr ? instantiate(call, handle, found, *parameters) : invalid_value();
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* handle, cudaGraph_t graph,
                                          unsigned long long flags) {
  return graph_api(__func__, graph, [&](ApiCall& call, Graph& found) {
    cudaGraphInstantiateParams parameters{flags};
    return (flags & cudaGraphInstantiateFlagUpload) == 0 ? instantiate(call, handle, found, parameters)
                                                         : invalid_value();
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* handle, cudaGraph_t graph, unsigned long long flags) {
  return cudaGraphInstantiateWithFlags(handle, graph, flags);
}

// A launch that is under way still ends.
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t handle) {
  return graphs_api(
      __func__, unsafe([&](ApiCall& call) { return require(call.device().executables().remove(handle)); }));
}

cudaError_t cudaGraphExecGetFlags(cudaGraphExec_t handle, unsigned long long* flags) {
  return executable_api(__func__, handle,
                        [&](ApiCall&, Executable& executable) { return give(flags, executable.flags()); });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* info) {
  return executable_api(__func__, handle, [&](ApiCall& call, Executable& executable) -> ApiResult<> {
    const Graph* newer = Graph::find(graph);
    if (newer == nullptr || info == nullptr) return invalid_value();
    for (const auto& node : newer->nodes()) {
      if (auto fits = check_registers(call, node->content.action); !fits) {
        *info = {cudaGraphExecUpdateError, handle_of(node.get())};
        return fits;
      }
    }
    const UpdateResult result = executable.update(*newer, call.memory());
    *info = {static_cast<cudaGraphExecUpdateResult>(result.mismatch), handle_of(result.node),
             handle_of(result.dependency)};
    return require(result.mismatch == Mismatch::None, Status::GraphUpdateFailed);
  });
}

cudaError_t cudaGraphNodeSetEnabled(cudaGraphExec_t executable, cudaGraphNode_t handle, unsigned enabled) {
  return exec_node_api(__func__, executable, handle, [&](ApiCall&, Executable&, Node& node) {
    auto allowed = check_can_be_disabled(node);
    return allowed ? give(&node.enabled, enabled != 0) : allowed;
  });
}

cudaError_t cudaGraphNodeGetEnabled(cudaGraphExec_t executable, cudaGraphNode_t handle, unsigned* enabled) {
  return exec_node_api(__func__, executable, handle, [&](ApiCall&, Executable&, Node& node) {
    auto allowed = check_can_be_disabled(node);
    return allowed ? give(enabled, node.enabled ? 1 : 0) : allowed;
  });
}

// There is nothing to upload.
cudaError_t cudaGraphUpload(cudaGraphExec_t handle, cudaStream_t stream) {
  return stream_api(__func__, stream, [&](ApiCall& call, Stream& found) {
    if (auto allowed = call.device().captures().check_not_capturing(found); !allowed) return allowed;
    return require(call.device().executables().find(handle) != nullptr);
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t stream) {
  return stream_api(__func__, stream, [&](ApiCall& call, Stream& found) {
    const auto executable = call.device().executables().find(handle);
    return executable ? launch_graph(call.device(), found, *executable, call.record()) : invalid_value();
  });
}
