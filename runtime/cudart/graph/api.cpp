#include "runtime/cudart/graph/api.h"

#include <fmt/core.h>

#include <array>

#include "runtime/core/host_findings.h"

namespace ptxemu::runtime {
namespace {

ApiResult<NodeContent> describe_again(ApiCall& call, const Node& node, const Describe& describe) {
  auto content = describe(call, *node.graph, &node);
  if (content && content->action.index() != node.content.action.index()) return invalid_value();
  return content;
}

}  // namespace

cudaError_t graphs_api(ApiName name, const std::function<ApiResult<>(ApiCall&)>& body) {
  const OuterCall outer(name.text);
  return run_api(name, ApiCall::Needs::Device, [&](ApiCall& call) {
    const std::lock_guard lock(call.device().graph_mutex());
    return body(call);
  });
}

cudaError_t graph_api(ApiName name, cudaGraph_t graph,
                      const std::function<ApiResult<>(ApiCall&, Graph&)>& body) {
  return graphs_api(name, [&](ApiCall& call) {
    Graph* found = Graph::find(graph);
    return found != nullptr ? body(call, *found) : invalid_value();
  });
}

cudaError_t node_api(ApiName name, cudaGraphNode_t node,
                     const std::function<ApiResult<>(ApiCall&, Node&)>& body) {
  return graphs_api(name, [&](ApiCall& call) {
    Node* found = Node::find(node);
    return found != nullptr ? body(call, *found) : invalid_value();
  });
}

cudaError_t exec_node_api(ApiName name, cudaGraphExec_t executable, cudaGraphNode_t node,
                          const std::function<ApiResult<>(ApiCall&, Executable&, Node&)>& body) {
  return node_api(name, node, [&](ApiCall& call, Node& original) {
    const auto found = call.device().executables().find(executable);
    Node* copy = found ? found->copy_of(original) : nullptr;
    return copy != nullptr ? body(call, *found, *copy) : invalid_value();
  });
}

ApiResult<Edges> edges_to(const cudaGraphNode_t* nodes, const cudaGraphEdgeData* data, size_t count) {
  Edges edges;
  for (size_t i = 0; i < count; ++i) {
    Edge& edge = edges.emplace_back(nodes != nullptr ? Node::find(nodes[i]) : nullptr);
    if (edge.node == nullptr) return invalid_value();
    if (data != nullptr) edge.kind = {data[i].from_port, data[i].to_port, data[i].type};
  }
  return edges;
}

cudaGraphNodeType type_of(const Node& node) {
  constexpr std::array<cudaGraphNodeType, std::variant_size_v<Action>> kByAction{
      cudaGraphNodeTypeEmpty,       cudaGraphNodeTypeKernel,
      cudaGraphNodeTypeMemcpy,      cudaGraphNodeTypeMemset,
      cudaGraphNodeTypeHost,        static_cast<cudaGraphNodeType>(12),  // the driver's "batch"
      cudaGraphNodeTypeEventRecord, cudaGraphNodeTypeWaitEvent,
      cudaGraphNodeTypeMemAlloc,    cudaGraphNodeTypeMemFree,
      cudaGraphNodeTypeGraph,       cudaGraphNodeTypeConditional,
      cudaGraphNodeTypeKernel};
  return kByAction[node.content.action.index()];
}

ApiResult<> check_registers(ApiCall& call, const Action& action) {
  if (const auto* launch = std::get_if<KernelAction>(&action)) {
    ApiResult<> fits = check_registers(launch->kernel, launch->config.block);
    if (!fits) {
      call.device().log().note(fmt::format("a graph cannot run {}: {}",
                                           kernel_title(launch->kernel.function->name), fits.error().reason));
    }
    return fits;
  }
  for (const auto& graph : graphs_in(action)) {
    for (const auto& node : graph->nodes()) {
      if (auto fits = check_registers(call, node->content.action); !fits) return fits;
    }
  }
  return {};
}

cudaError_t add_node(ApiName name, const NewNode& place, const Describe& describe) {
  return graph_api(name, place.graph, [&](ApiCall& call, Graph& graph) -> ApiResult<> {
    const auto edges = edges_to(place.dependencies, place.edge_data, place.count);
    if (place.handle == nullptr || !edges || !graph.check_dependencies(*edges)) return invalid_value();
    auto content = describe(call, graph, nullptr);
    if (!content) return content.error();
    const auto node = graph.add(*std::move(content), *edges);
    if (!node) return node.error();
    return give(place.handle, handle_of(*node));
  });
}

cudaError_t set_node(ApiName name, cudaGraphNode_t handle, const Describe& describe) {
  return node_api(name, handle, [&](ApiCall& call, Node& node) -> ApiResult<> {
    auto content = describe_again(call, node, describe);
    if (!content) return content.error();
    set_content(node, *std::move(content));
    return {};
  });
}

cudaError_t set_exec_node(ApiName name, cudaGraphExec_t handle, cudaGraphNode_t node,
                          const Describe& describe) {
  return exec_node_api(name, handle, node,
                       [&](ApiCall& call, Executable& executable, Node& copy) -> ApiResult<> {
                         auto content = describe_again(call, copy, describe);
                         if (!content) return content.error();
                         if (auto fits = check_registers(call, content->action); !fits) return fits;
                         return executable.set_content(copy, *std::move(content), call.memory());
                       });
}

}  // namespace ptxemu::runtime
