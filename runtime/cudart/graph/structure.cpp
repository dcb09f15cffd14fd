// Graphs, their edges, and what they keep alive.
#include <algorithm>
#include <climits>

#include "runtime/cudart/graph/api.h"
#include "support/files.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

// Fills the program's array, or with none says how long it must be.
ApiResult<> give_nodes(const Edges& edges, cudaGraphNode_t* nodes, cudaGraphEdgeData* data, size_t* count) {
  if (count == nullptr || (nodes == nullptr && data != nullptr)) return invalid_value();
  if (nodes == nullptr) return give(count, edges.size());
  for (size_t i = 0; i < *count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge{};
    if (data == nullptr && edge.kind != EdgeKind{}) return Failure{Status::LossyQuery};
    nodes[i] = handle_of(edge.node);
    if (data != nullptr) data[i] = edge_data_of(edge.kind);
  }
  return give(count, std::min(*count, edges.size()));
}

cudaError_t change_edges(ApiName name, cudaGraph_t handle, const cudaGraphNode_t* from,
                         const cudaGraphNode_t* to, const cudaGraphEdgeData* data, size_t count,
                         ApiResult<> (Graph::*change)(Node&, Node&, EdgeKind)) {
  return graph_api(name, handle, [&](ApiCall&, Graph& graph) {
    const auto sources = edges_to(from, data, count);
    const auto targets = edges_to(to, nullptr, count);
    ApiResult<> outcome = require(sources && targets);
    for (size_t i = 0; i < count && outcome; ++i)
      outcome = (graph.*change)(*(*sources)[i].node, *(*targets)[i].node, (*sources)[i].kind);
    return outcome;
  });
}

ApiResult<> give_graph(ApiCall& call, cudaGraph_t* handle, const std::shared_ptr<Graph>& graph) {
  if (handle != nullptr) call.device().graphs().add_as(graph->handle(), graph);
  return give(handle, handle_of(graph.get()));
}

ApiResult<> with_object(cudaUserObject_t handle, unsigned count, const auto& body) {
  UserObject* object = UserObject::find(handle);
  if (object == nullptr || count == 0 || count > INT_MAX) return invalid_value();
  return body(*object);
}

}  // namespace

cudaError_t cudaGraphCreate(cudaGraph_t* handle, unsigned flags) {
  return graphs_api(__func__, [&](ApiCall& call) {
    return flags == 0 ? give_graph(call, handle, std::make_shared<Graph>()) : invalid_value();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t handle) {
  return graphs_api(__func__, [&](ApiCall& call) { return require(call.device().graphs().remove(handle)); });
}

cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t original) {
  return graph_api(__func__, original, [&](ApiCall& call, Graph& graph) {
    return graph.is_unique() ? Failure{Status::NotSupported} : give_graph(call, clone, graph.copy());
  });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t* found, cudaGraphNode_t original, cudaGraph_t clone) {
  return node_api(__func__, original, [&](ApiCall&, Node& node) {
    const Graph* graph = Graph::find(clone);
    const Node* twin = graph != nullptr
                           ? graph->find_node([&](const Node& other) { return other.original == node.id; })
                           : nullptr;
    return twin != nullptr ? give(found, handle_of(twin)) : invalid_value();
  });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t handle) {
  return node_api(__func__, handle, [](ApiCall&, Node& node) { return node.graph->remove(node); });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t handle, cudaGraphNodeType* type) {
  return node_api(__func__, handle, [&](ApiCall&, Node& node) { return give(type, type_of(node)); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t handle, cudaGraphNode_t* nodes, size_t* count) {
  return graph_api(__func__, handle, [&](ApiCall&, Graph& graph) {
    if (nodes != nullptr && count != nullptr && *count == 0) return ApiResult<>(invalid_value());
    Edges all;
    for (const auto& node : graph.nodes()) all.push_back({node.get()});
    return give_nodes(all, nodes, nullptr, count);
  });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t handle, cudaGraphNode_t* nodes, size_t* count) {
  return graph_api(__func__, handle, [&](ApiCall&, Graph& graph) {
    Edges roots;
    for (const auto& node : graph.nodes()) {
      if (node->dependencies.empty()) roots.push_back({node.get()});
    }
    return give_nodes(roots, nodes, nullptr, count);
  });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t handle, cudaGraphNode_t* from, cudaGraphNode_t* to,
                              cudaGraphEdgeData* data, size_t* count) {
  return graph_api(__func__, handle, [&](ApiCall&, Graph& graph) -> ApiResult<> {
    if (count == nullptr || (from == nullptr) != (to == nullptr)) return invalid_value();
    Edges sources;
    Edges targets;
    for (const auto& node : graph.nodes()) {
      for (const Edge& edge : node->dependents) {
        sources.push_back({node.get()});
        targets.push_back(edge);
      }
    }
    size_t room = *count;
    auto given = give_nodes(sources, from, nullptr, &room);
    return given ? give_nodes(targets, to, data, count) : given;
  });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t handle, cudaGraphNode_t* nodes,
                                         cudaGraphEdgeData* data, size_t* count) {
  return node_api(__func__, handle,
                  [&](ApiCall&, Node& node) { return give_nodes(node.dependencies, nodes, data, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t handle, cudaGraphNode_t* nodes,
                                           cudaGraphEdgeData* data, size_t* count) {
  return node_api(__func__, handle,
                  [&](ApiCall&, Node& node) { return give_nodes(node.dependents, nodes, data, count); });
}

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData* data, size_t count) {
  return change_edges(__func__, graph, from, to, data, count, &Graph::connect);
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                        const cudaGraphNode_t* to, const cudaGraphEdgeData* data,
                                        size_t count) {
  return change_edges(__func__, graph, from, to, data, count, &Graph::disconnect);
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t handle, const char* path, unsigned /*flags*/) {
  return graph_api(__func__, handle, [&](ApiCall&, Graph& graph) -> ApiResult<> {
    if (path == nullptr) return invalid_value();
    return require(static_cast<bool>(write_file(path, to_dot(graph))), Status::OperatingSystem);
  });
}

cudaError_t cudaUserObjectCreate(cudaUserObject_t* handle, void* data, cudaHostFn_t destroy, unsigned count,
                                 unsigned flags) {
  return graphs_api(__func__, [&](ApiCall& call) -> ApiResult<> {
    if (handle == nullptr || destroy == nullptr || count == 0 || count > INT_MAX ||
        flags != cudaUserObjectNoDestructorSync)
      return invalid_value();
    const auto object = std::make_shared<UserObject>(HostAction{destroy, data});
    call.device().user_objects().retain(*object, count);
    return give(handle, static_cast<cudaUserObject_t>(object->handle()));
  });
}

cudaError_t cudaUserObjectRetain(cudaUserObject_t handle, unsigned count) {
  return graphs_api(__func__, [&](ApiCall& call) {
    return with_object(handle, count, [&](UserObject& object) {
      call.device().user_objects().retain(object, count);
      return ApiResult<>{};
    });
  });
}

cudaError_t cudaUserObjectRelease(cudaUserObject_t handle, unsigned count) {
  return graphs_api(__func__, [&](ApiCall& call) {
    return with_object(handle, count, [&](UserObject& object) {
      return call.device().user_objects().release(object, count);
    });
  });
}

cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph_handle, cudaUserObject_t handle, unsigned count,
                                      unsigned flags) {
  return graph_api(__func__, graph_handle, [&](ApiCall& call, Graph& graph) {
    return with_object(handle, count, [&](UserObject& object) -> ApiResult<> {
      if (flags > cudaGraphUserObjectMove) return invalid_value();
      graph.user_objects.retain(object, count);
      return flags == cudaGraphUserObjectMove ? call.device().user_objects().release(object, count)
                                              : ApiResult<>{};
    });
  });
}

cudaError_t cudaGraphReleaseUserObject(cudaGraph_t graph_handle, cudaUserObject_t handle, unsigned count) {
  return graph_api(__func__, graph_handle, [&](ApiCall&, Graph& graph) {
    return with_object(handle, count,
                       [&](UserObject& object) { return graph.user_objects.release(object, count); });
  });
}
