// Empty, host, event, child, memory and conditional nodes, and the calls that take a node of any kind.
#include <algorithm>

#include "runtime/cudart/graph/api.h"

using namespace ptxemu;
using namespace ptxemu::runtime;

namespace {

constexpr unsigned kMostBodies = 1 << 16;

Describe describe_refusal(Failure failure) {
  return [failure = std::move(failure)](ApiCall&, Graph&, const Node*) { return failure; };
}

Describe describe_action(Action action) {
  return [action = std::move(action)](ApiCall& call, Graph&, const Node*) {
    return NodeContent{action, call.record()};
  };
}

Describe describe_host(const cudaHostNodeParams* parameters) {
  if (parameters == nullptr || parameters->fn == nullptr) return describe_refusal(invalid_value());
  return describe_action(HostAction{parameters->fn, parameters->userData});
}

template <class EventAction>
Describe describe_event(cudaEvent_t handle) {
  return [handle](ApiCall& call, Graph&, const Node*) -> ApiResult<NodeContent> {
    auto event = call.device().events().find(handle);
    if (!event) return invalid_value();
    return NodeContent{EventAction{std::move(event)}, call.record()};
  };
}

template <class EventAction>
cudaError_t get_event(ApiName name, cudaGraphNode_t node, cudaEvent_t* event) {
  return action_api<EventAction>(name, node, [&](ApiCall&, Node&, EventAction& action) {
    return give(event, reinterpret_cast<cudaEvent_t>(action.event.get()));
  });
}

Describe describe_child(cudaGraph_t handle, bool is_moved = false) {
  return [=](ApiCall& call, Graph& parent, const Node*) -> ApiResult<NodeContent> {
    Graph* child = Graph::find(handle);
    if (child == nullptr || child == &parent) return invalid_value();
    const auto is_conditional = [](const Node& node) { return node.action<ConditionalAction>() != nullptr; };
    if (is_moved ? child->find_node(is_conditional) != nullptr : child->is_unique())
      return Failure{Status::NotSupported};
    if (!is_moved) return NodeContent{ChildAction{child->copy()}, call.record()};

    NodeContent content{ChildAction{child->shared_from_this()}, call.record()};
    const bool holds_parent = child->find_node([&](const Node& node) {
      return std::ranges::count(graphs_in(node.content.action), &parent, &std::shared_ptr<Graph>::get) != 0;
    }) != nullptr;
    if (holds_parent || !call.device().graphs().remove(handle)) return invalid_value();
    return content;
  };
}

template <class Parameters>
Describe describe_allocation(Parameters* parameters) {
  return [parameters](ApiCall& call, Graph&, const Node* node) -> ApiResult<NodeContent> {
    if (node != nullptr) return Failure{Status::NotSupported};
    if (parameters == nullptr) return invalid_value();
    const cudaMemPoolProps& pool = parameters->poolProps;
    if (pool.allocType != cudaMemAllocationTypePinned || pool.location.type != cudaMemLocationTypeDevice ||
        pool.location.id != 0 || pool.handleTypes != cudaMemHandleTypeNone) {
      return invalid_value();
    }
    const auto memory = call.device().graph_memory().reserve(parameters->bytesize, call.record());
    if (!memory) return memory.error();
    parameters->dptr = pointer_to((*memory)->plan->start);
    return NodeContent{AllocateAction{*memory}, call.record()};
  };
}

Describe describe_free(void* pointer) {
  return [pointer](ApiCall& call, Graph&, const Node* node) -> ApiResult<NodeContent> {
    if (node != nullptr) return Failure{Status::NotSupported};
    const auto memory = call.device().graph_memory().find(address_of(pointer));
    if (!memory || memory->plan->start != address_of(pointer)) return invalid_value();
    return NodeContent{FreeAction{memory}, call.record()};
  };
}

Describe describe_conditional(cudaConditionalNodeParams* parameters) {
  return [parameters](ApiCall& call, Graph& graph, const Node* node) -> ApiResult<NodeContent> {
    if (node != nullptr) return Failure{Status::NotSupported};
    ConditionalAction action{static_cast<ConditionalAction::Kind>(parameters->type),
                             graph.find_condition(DeviceAddress{parameters->handle})};
    const unsigned most = parameters->type == cudaGraphCondTypeIf       ? 2
                          : parameters->type == cudaGraphCondTypeWhile  ? 1
                          : parameters->type == cudaGraphCondTypeSwitch ? kMostBodies
                                                                        : 0;
    if (parameters->size == 0 || parameters->size > most || !action.condition || action.condition->has_node)
      return invalid_value();
    action.condition->has_node = true;
    const auto handles = std::make_shared<std::vector<cudaGraph_t>>();
    for (unsigned i = 0; i < parameters->size; ++i)
      handles->push_back(handle_of(action.bodies.emplace_back(std::make_shared<Graph>()).get()));
    parameters->phGraph_out = handles->data();
    return NodeContent{std::move(action), call.record(), handles};
  };
}

// Each V2 struct differs from the plain one only in its name.
template <class Plain, class V2>
Plain* plain(V2& parameters) {
  static_assert(sizeof(Plain) == sizeof(V2));
  return reinterpret_cast<Plain*>(&parameters);
}

Describe describe_any(cudaGraphNodeParams* parameters) {
  switch (parameters != nullptr ? parameters->type : cudaGraphNodeTypeCount) {
    case cudaGraphNodeTypeKernel: return describe_kernel(plain<cudaKernelNodeParams>(parameters->kernel));
    case cudaGraphNodeTypeMemcpy: return describe_copy(&parameters->memcpy.copyParams);
    case cudaGraphNodeTypeMemset: return describe_memset(plain<cudaMemsetParams>(parameters->memset));
    case cudaGraphNodeTypeHost: return describe_host(plain<cudaHostNodeParams>(parameters->host));
    case cudaGraphNodeTypeGraph:
      return describe_child(parameters->graph.graph,
                            parameters->graph.ownership == cudaGraphChildGraphOwnershipMove);
    case cudaGraphNodeTypeEmpty: return describe_action(NoAction{});
    case cudaGraphNodeTypeWaitEvent: return describe_event<WaitAction>(parameters->eventWait.event);
    case cudaGraphNodeTypeEventRecord: return describe_event<RecordAction>(parameters->eventRecord.event);
    case cudaGraphNodeTypeMemAlloc: return describe_allocation(&parameters->alloc);
    case cudaGraphNodeTypeMemFree: return describe_free(parameters->free.dptr);
    case cudaGraphNodeTypeConditional: return describe_conditional(&parameters->conditional);
    case cudaGraphNodeTypeExtSemaphoreSignal:
    case cudaGraphNodeTypeExtSemaphoreWait:
      return describe_refusal(unsupported("external semaphores are not supported"));
    default: return describe_refusal(invalid_value());
  }
}

}  // namespace

cudaError_t cudaGraphAddNode(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                             const cudaGraphEdgeData* data, size_t count, cudaGraphNodeParams* parameters) {
  return add_node(__func__, {node, graph, dependencies, count, data}, describe_any(parameters));
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, cudaGraphNodeParams* parameters) {
  return set_node(__func__, node, describe_any(parameters));
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                       cudaGraphNodeParams* parameters) {
  if (parameters != nullptr && parameters->type == cudaGraphNodeTypeGraph)
    return cudaGraphExecChildGraphNodeSetParams(executable, node, parameters->graph.graph);
  return set_exec_node(__func__, executable, node, describe_any(parameters));
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* dependencies, size_t count) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_action(NoAction{}));
}

cudaError_t cudaGraphAddHostNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                 const cudaGraphNode_t* dependencies, size_t count,
                                 const cudaHostNodeParams* parameters) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_host(parameters));
}

cudaError_t cudaGraphHostNodeSetParams(cudaGraphNode_t node, const cudaHostNodeParams* parameters) {
  return set_node(__func__, node, describe_host(parameters));
}

cudaError_t cudaGraphExecHostNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                           const cudaHostNodeParams* parameters) {
  return set_exec_node(__func__, executable, node, describe_host(parameters));
}

cudaError_t cudaGraphHostNodeGetParams(cudaGraphNode_t node, cudaHostNodeParams* parameters) {
  return action_api<HostAction>(__func__, node, [&](ApiCall&, Node&, HostAction& action) {
    return give(parameters, {action.function, action.data});
  });
}

cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                        const cudaGraphNode_t* dependencies, size_t count,
                                        cudaEvent_t event) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_event<RecordAction>(event));
}

cudaError_t cudaGraphEventRecordNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return set_node(__func__, node, describe_event<RecordAction>(event));
}

cudaError_t cudaGraphExecEventRecordNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaEvent_t event) {
  return set_exec_node(__func__, executable, node, describe_event<RecordAction>(event));
}

cudaError_t cudaGraphEventRecordNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return get_event<RecordAction>(__func__, node, event);
}

cudaError_t cudaGraphAddEventWaitNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                      const cudaGraphNode_t* dependencies, size_t count, cudaEvent_t event) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_event<WaitAction>(event));
}

cudaError_t cudaGraphEventWaitNodeSetEvent(cudaGraphNode_t node, cudaEvent_t event) {
  return set_node(__func__, node, describe_event<WaitAction>(event));
}

cudaError_t cudaGraphExecEventWaitNodeSetEvent(cudaGraphExec_t executable, cudaGraphNode_t node,
                                               cudaEvent_t event) {
  return set_exec_node(__func__, executable, node, describe_event<WaitAction>(event));
}

cudaError_t cudaGraphEventWaitNodeGetEvent(cudaGraphNode_t node, cudaEvent_t* event) {
  return get_event<WaitAction>(__func__, node, event);
}

cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* dependencies, size_t count, cudaGraph_t child) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_child(child));
}

cudaError_t cudaGraphExecChildGraphNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                 cudaGraph_t child) {
  return set_exec_node(__func__, executable, node, describe_child(child));
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t* graph) {
  return action_api<ChildAction>(__func__, node, [&](ApiCall&, Node&, ChildAction& action) {
    return give(graph, handle_of(action.graph.get()));
  });
}

cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count,
                                     cudaMemAllocNodeParams* parameters) {
  return add_node(__func__, {node, graph, dependencies, count}, describe_allocation(parameters));
}

cudaError_t cudaGraphMemAllocNodeGetParams(cudaGraphNode_t node, cudaMemAllocNodeParams* parameters) {
  return action_api<AllocateAction>(__func__, node, [&](ApiCall&, Node&, AllocateAction& action) {
    return give(parameters, {.poolProps = {.allocType = cudaMemAllocationTypePinned,
                                           .location = {cudaMemLocationTypeDevice, 0}},
                             .bytesize = action.memory->plan->bytes,
                             .dptr = pointer_to(action.memory->plan->start)});
  });
}

cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* dependencies, size_t count, void* pointer) {
  return add_node(moves_or_frees(__func__), {node, graph, dependencies, count}, describe_free(pointer));
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void* pointer) {
  return action_api<FreeAction>(__func__, node, [&](ApiCall&, Node&, FreeAction& action) {
    return give(static_cast<void**>(pointer), pointer_to(action.memory->plan->start));
  });
}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle* handle, cudaGraph_t graph_handle,
                                             unsigned value_at_launch, unsigned flags) {
  return graph_api(__func__, graph_handle, [&](ApiCall& call, Graph& graph) -> ApiResult<> {
    if (handle == nullptr || flags > cudaGraphCondAssignDefault) return invalid_value();
    const auto value = flags == cudaGraphCondAssignDefault ? std::optional(value_at_launch) : std::nullopt;
    const auto condition = graph.add_condition(call.memory(), value, call.record());
    if (!condition) return condition.error();
    return give(handle, raw((*condition)->word->start));
  });
}
