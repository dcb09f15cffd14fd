// What the entry points for graphs share.
#pragma once

#include <functional>

#include "runtime/core/graph/executable.h"
#include "runtime/cudart/api.h"

namespace ptxemu::runtime {

// These hold the graphs' mutex while `body` runs, and find the handle's object for it.
cudaError_t graphs_api(ApiName name, const std::function<ApiResult<>(ApiCall&)>& body);
cudaError_t graph_api(ApiName name, cudaGraph_t graph,
                      const std::function<ApiResult<>(ApiCall&, Graph&)>& body);
cudaError_t node_api(ApiName name, cudaGraphNode_t node,
                     const std::function<ApiResult<>(ApiCall&, Node&)>& body);
// `body` gets the executable's own copy of the node.
cudaError_t exec_node_api(ApiName name, cudaGraphExec_t executable, cudaGraphNode_t node,
                          const std::function<ApiResult<>(ApiCall&, Executable&, Node&)>& body);

// For a node of one kind.
template <class A>
cudaError_t action_api(ApiName name, cudaGraphNode_t handle, const auto& body) {
  return node_api(name, handle, [&](ApiCall& call, Node& node) -> ApiResult<> {
    A* action = node.action<A>();
    // A library's kernel is a stranger to the runtime.
    if (std::is_same_v<A, KernelAction> && node.action<LibraryAction>() != nullptr)
      return Failure{Status::InvalidFunction};
    if (action == nullptr) return invalid_value();
    return body(call, node, *action);
  });
}

inline cudaGraph_t handle_of(const Graph* graph) {
  return graph != nullptr ? static_cast<cudaGraph_t>(graph->handle()) : nullptr;
}
inline cudaGraphNode_t handle_of(const Node* node) {
  return node != nullptr ? static_cast<cudaGraphNode_t>(node->handle()) : nullptr;
}

ApiResult<Edges> edges_to(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data, size_t count);
inline cudaGraphEdgeData edge_data_of(EdgeKind kind) { return {kind.from_port, kind.to_port, kind.type}; }
cudaGraphNodeType type_of(const Node& node);

// A graph may hold a kernel whose block needs too many registers, and an executable may not. This looks into
// nested graphs too.
ApiResult<> check_registers(ApiCall& call, const Action& action);

// Says what a node is to do. It is given the graph, and the node unless that is new.
using Describe = std::function<ApiResult<NodeContent>(ApiCall&, Graph&, const Node*)>;

// Where a new node goes.
struct NewNode {
  cudaGraphNode_t* handle = nullptr;
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* dependencies = nullptr;
  size_t count = 0;
  const cudaGraphEdgeData* edge_data = nullptr;
};

// Every kind of node can be added, changed, and changed in an executable.
cudaError_t add_node(ApiName name, const NewNode& place, const Describe& describe);
cudaError_t set_node(ApiName name, cudaGraphNode_t node, const Describe& describe);
cudaError_t set_exec_node(ApiName name, cudaGraphExec_t executable, cudaGraphNode_t node,
                          const Describe& describe);

// The descriptions that cudaGraphNodeParams can hold and that have files of their own. Null is an error.
Describe describe_kernel(const cudaKernelNodeParams* parameters);
Describe describe_copy(const cudaMemcpy3DParms* parameters);
Describe describe_memset(const cudaMemsetParams* parameters);

}  // namespace ptxemu::runtime
