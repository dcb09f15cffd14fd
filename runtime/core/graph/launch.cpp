#include "runtime/core/graph/launch.h"

#include <unordered_map>
#include <unordered_set>

#include "runtime/core/host_call.h"

namespace ptxemu::runtime {
namespace {

// A conditional node as it was at the launch: updates must not reach it any more.
struct Decision {
  ConditionalAction action;
  HostCallRef call;
  uint64_t stream = 0;
  std::shared_ptr<const void> late_numbering;
};

// Turns graphs into operations, each after those that it depends on.
class Expansion {
 public:
  Expansion(Device& device, uint64_t stream, const OperationRef& first) : device_(device), stream_(stream) {
    operations_.push_back(first);
  }

  // Returns what the end of the graph is.
  Operations add(const Graph& graph, const Operations& start) {
    std::unordered_map<const Node*, OperationRef> ends;
    Operations last;
    for (const Node* node : graph.in_order()) {
      Operations after = node->dependencies.empty() ? start : Operations{};
      for (const Edge& edge : node->dependencies) after.push_back(ends[edge.node]);
      const OperationRef& end = ends[node] = add(*node, after);
      if (node->dependents.empty()) last.push_back(end);
    }
    return last.empty() ? start : last;
  }

  Operations finish(OperationRef last, const Operations& after) {
    append(std::move(last), after);
    return std::move(operations_);
  }

  static OperationRef decide(Device& device, const std::shared_ptr<const Decision>& decision) {
    return make_operation(Work::Kernel, [&device, decision] {
      const Graph* body = device.has_faulted() ? nullptr : chosen_body(decision->action);
      if (body == nullptr) return;
      const OperationRef first = make_operation(Work::Brief, nullptr);
      Expansion expansion(device, decision->stream, first);
      const Operations last = expansion.add(*body, {first});
      const bool repeats = decision->action.kind == ConditionalAction::Kind::While;
      device.scheduler().continue_with(
          expansion.finish(repeats ? decide(device, decision) : make_operation(Work::Brief, nullptr), last));
    });
  }

 private:
  static const Graph* chosen_body(const ConditionalAction& action) {
    const uint32_t value = action.condition->value();
    const size_t index = action.kind == ConditionalAction::Kind::Switch ? value : value == 0 ? 1 : 0;
    return index < action.bodies.size() ? action.bodies[index].get() : nullptr;
  }

  OperationRef add(const Node& node, const Operations& after) {
    if (!node.enabled) return append(make_operation(Work::Brief, nullptr), after);
    if (const auto* child = node.action<ChildAction>())
      return append(make_operation(Work::Brief, nullptr), add(*child->graph, after));
    const HostCallRef call = renumber(*node.content.call);
    if (const auto* conditional = node.action<ConditionalAction>()) {
      auto decision =
          std::make_shared<Decision>(Decision{*conditional, call, stream_, device_.number_late()});
      for (auto& body : decision->action.bodies) body = body->copy();
      return append(decide(device_, decision), after);
    }
    Action action = node.content.action;
    if (auto* launch = std::get_if<KernelAction>(&action)) {
      launch->config.may_overlap = true;
      launch->may_start_early =
          std::ranges::all_of(node.dependencies,
                              [](const Edge& edge) {
                                return edge.kind.type != 0 || edge.node->action<KernelAction>() == nullptr;
                              }) &&
          !node.dependencies.empty();
    }
    return append(device_.prepare(std::move(action), stream_, call), after);
  }

  OperationRef append(OperationRef operation, const Operations& after) {
    operation->after.insert(operation->after.end(), after.begin(), after.end());
    return operations_.emplace_back(std::move(operation));
  }

  Device& device_;
  const uint64_t stream_;
  Operations operations_;
};

// What must happen before the first node.
struct Prelude {
  std::vector<std::shared_ptr<GraphAllocation>> left_over;  // from the last launch
  std::vector<std::shared_ptr<Condition>> conditions;
  bool can_launch = true;
};

Prelude prelude_of(const Executable& executable, const GraphMemory& memory) {
  Prelude prelude{.conditions = executable.graph().conditions()};
  std::unordered_set<const GraphAllocation*> allocated;
  for_each_node(executable.graph(), [&](const Node& node) {
    if (const auto* allocate = node.action<AllocateAction>()) {
      allocated.insert(allocate->memory.get());
      if (memory.is_owned(*allocate->memory)) prelude.left_over.push_back(allocate->memory);
    } else if (const auto* free = node.action<FreeAction>()) {
      prelude.can_launch &= allocated.contains(free->memory.get()) || memory.is_owned(*free->memory);
    }
    for (const auto& inner : graphs_in(node.content.action)) {
      prelude.conditions.insert(prelude.conditions.end(), inner->conditions().begin(),
                                inner->conditions().end());
    }
  });
  prelude.can_launch &= prelude.left_over.empty() || executable.frees_on_launch();
  return prelude;
}

}  // namespace

ApiResult<> launch_graph(Device& device, Stream& stream, Executable& executable, const HostCallRef& call) {
  if (auto allowed = device.captures().check_not_capturing(stream); !allowed) return allowed;
  std::unique_lock in_turn(device.submit_mutex());
  std::unique_lock lock(device.graph_mutex());
  GraphMemory& memory = device.graph_memory();
  const Prelude prelude = prelude_of(executable, memory);
  if (!prelude.can_launch)
    return invalid_value("it allocates memory that is live, or frees some that is not");
  for (const auto& allocation : prelude.left_over) memory.disown(*allocation);

  const auto begin = [&memory, prelude, call] {
    for (const auto& allocation : prelude.left_over) memory.unmap(*allocation, call);
    for (const auto& condition : prelude.conditions) {
      if (condition->value_at_launch) condition->set(*condition->value_at_launch, call);
    }
  };
  const OperationRef first = make_operation(Work::Brief, begin, call);
  first->after.push_back(executable.last_launch);
  Expansion expansion(device, stream.id, first);
  const Operations sinks = expansion.add(executable.graph(), {first});

  // The program may destroy the executable while this runs.
  std::vector<UserReferences> objects{executable.graph().user_objects};
  for_each_node(executable.graph(), [&](const Node& node) {
    for (const auto& inner : graphs_in(node.content.action)) objects.push_back(inner->user_objects);
  });
  executable.last_launch = make_operation(Work::Brief, [objects, conditions = prelude.conditions] {});
  const Operations operations = expansion.finish(executable.last_launch, sinks);
  lock.unlock();
  device.scheduler().submit(stream, operations);
  in_turn.unlock();
  return device.block_if_asked(stream);
}

}  // namespace ptxemu::runtime
