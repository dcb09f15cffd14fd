#include "runtime/core/graph/executable.h"

#include <algorithm>

namespace ptxemu::runtime {
namespace {

using Pairs = std::unordered_map<uint64_t, const Node*>;  // the older node, by the newer one's id

bool has_graph(const Graph& graph, const std::function<bool(const Graph&)>& test) {
  return test(graph) || graph.find_node([&](const Node& node) {
    return std::ranges::any_of(graphs_in(node.content.action),
                               [&](const auto& inner) { return test(*inner); });
  }) != nullptr;
}

// CUDA Runtime API, "cudaConditionalNodeParams": a body runs without the host's help.
bool is_out_of_place(const Node& node) {
  return node.graph->is_conditional_body() &&
         (node.action<HostAction>() != nullptr || node.action<RecordAction>() != nullptr ||
          node.action<WaitAction>() != nullptr || node.action<AllocateAction>() != nullptr ||
          node.action<FreeAction>() != nullptr);
}

std::vector<const Node*> sinks_of(const Graph& graph) {
  std::vector<const Node*> sinks;
  for (const auto& node : graph.nodes()) {
    if (node->dependents.empty()) sinks.push_back(node.get());
  }
  return sinks;
}

// CUDA Runtime API, "cudaGraphExecUpdate", lists what may not change, and how nodes are paired: the last ones
// in their order, and from there each node's dependencies in theirs.
class Matcher {
 public:
  explicit Matcher(const DeviceMemory& memory) : memory_(memory) {}

  UpdateResult match(const Graph& older, const Graph& newer) {
    const std::vector<const Node*> old_sinks = sinks_of(older);
    const std::vector<const Node*> new_sinks = sinks_of(newer);
    if (older.nodes().size() != newer.nodes().size() || old_sinks.size() != new_sinks.size() ||
        newer.in_order().size() != newer.nodes().size()) {
      return {Mismatch::Topology};
    }
    std::vector<const Node*> open = new_sinks;
    for (size_t i = 0; i < new_sinks.size(); ++i) pairs_[new_sinks[i]->id] = old_sinks[i];
    while (!open.empty()) {
      const Node& node = *open.back();
      open.pop_back();
      const Node& twin = *pairs_[node.id];
      if (node.dependencies.size() != twin.dependencies.size()) return {Mismatch::Topology, &node};
      for (size_t i = 0; i < node.dependencies.size(); ++i) {
        const Edge& edge = node.dependencies[i];
        const auto [pair, is_new] = pairs_.try_emplace(edge.node->id, twin.dependencies[i].node);
        if (pair->second != twin.dependencies[i].node || edge.kind != twin.dependencies[i].kind)
          return {Mismatch::Topology, &node, edge.node};
        if (is_new) open.push_back(edge.node);
      }
    }
    for (const auto& node : newer.nodes()) {
      UpdateResult result = match(pairs_[node->id]->content.action, node->content.action);
      if (result.node == nullptr) result.node = node.get();
      if (result.mismatch != Mismatch::None) return result;
    }
    return {};
  }

  UpdateResult match(const Action& older, const Action& newer) {
    if (older.index() != newer.index()) return {Mismatch::NodeType};
    if (const Mismatch mismatch = compare(older, newer); mismatch != Mismatch::None) return {mismatch};
    for (size_t i = 0; i < graphs_in(older).size(); ++i) {
      const UpdateResult inner = match(*graphs_in(older)[i], *graphs_in(newer)[i]);
      if (inner.mismatch != Mismatch::None) return inner;
    }
    return {};
  }

  // The copy of a newer graph answers to the older one's names, and keeps its nodes switched off.
  void inherit(const Graph& copy) const {
    for (const auto& node : copy.nodes()) {
      const Node& older = *pairs_.at(node->original);
      node->original = older.original;
      node->enabled = older.enabled;
      for (const auto& inner : graphs_in(node->content.action)) inherit(*inner);
    }
  }

 private:
  Mismatch compare(const Action& older, const Action& newer) const {
    const auto unless = [](bool same, Mismatch mismatch) { return same ? Mismatch::None : mismatch; };
    if (const auto* kernel = std::get_if<KernelAction>(&older)) {
      return unless(kernel->config.cooperative == std::get<KernelAction>(newer).config.cooperative,
                    Mismatch::Attributes);
    }
    if (const auto* action = std::get_if<CopyAction>(&older)) {
      const Copy& other = std::get<CopyAction>(newer).copy;
      return unless(is_array(action->copy.to) == is_array(other.to) &&
                        is_array(action->copy.from) == is_array(other.from),
                    Mismatch::Parameters);
    }
    if (const auto* memset = std::get_if<Memset>(&older)) {
      const auto& other = std::get<Memset>(newer);
      const bool same_shape = memset->extent.row_bytes == other.extent.row_bytes &&
                              memset->value_bytes == other.value_bytes &&
                              memset->to.row_pitch == other.to.row_pitch;
      return unless(memset->extent.rows == other.extent.rows && (other.extent.rows == 1 || same_shape),
                    Mismatch::Parameters);
    }
    if (const auto* conditional = std::get_if<ConditionalAction>(&older)) {
      const auto& other = std::get<ConditionalAction>(newer);
      return unless(conditional->kind == other.kind && conditional->bodies.size() == other.bodies.size(),
                    Mismatch::Parameters);
    }
    return Mismatch::None;
  }

  bool is_array(const Strided& side) const {
    const AllocationRef allocation = memory_.find(DeviceAddress{side.address});
    return allocation && allocation->kind == MemoryKind::Array;
  }

  const DeviceMemory& memory_;
  Pairs pairs_;
};

}  // namespace

Result<std::shared_ptr<Executable>, Flaw> Executable::instantiate(Graph& source, uint64_t flags,
                                                                  bool frees_on_launch) {
  if (has_graph(source, [](const Graph& graph) { return graph.in_order().size() != graph.nodes().size(); }))
    return Flaw::Cycle;
  const auto has_unused_condition = [](const Graph& graph) {
    return !std::ranges::all_of(graph.conditions(), &Condition::has_node);
  };
  if (has_graph(source, has_unused_condition)) return Flaw::UnusedCondition;
  if (source.find_node(is_out_of_place) != nullptr) return Flaw::NodeOutOfPlace;
  if (source.is_unique() && !source.executable.expired()) return Flaw::AlreadyInstantiated;

  auto executable = std::make_shared<Executable>();
  executable->graph_ = source.copy();
  executable->flags_ = flags;
  executable->frees_on_launch_ = frees_on_launch;
  executable->index_nodes();
  source.executable = executable;
  return executable;
}

void Executable::index_nodes() {
  copies_.clear();
  const std::function<void(const Graph&)> index = [&](const Graph& graph) {
    for (const auto& node : graph.nodes()) {
      copies_[node->original] = node.get();
      for (const auto& inner : graphs_in(node->content.action)) index(*inner);
    }
  };
  index(*graph_);
}

Node* Executable::copy_of(const Node& original) const {
  const auto found = copies_.find(original.id);
  return found != copies_.end() ? found->second : nullptr;
}

ApiResult<> Executable::set_content(Node& copy, NodeContent content, const DeviceMemory& memory) {
  Matcher matcher(memory);
  if (matcher.match(copy.content.action, content.action).mismatch != Mismatch::None) return invalid_value();
  auto* child = std::get_if<ChildAction>(&content.action);
  const bool has_new_nodes = child != nullptr;
  if (has_new_nodes) {
    child->graph = child->graph->copy();
    matcher.inherit(*child->graph);
  }
  runtime::set_content(copy, std::move(content));
  if (has_new_nodes) index_nodes();
  return {};
}

UpdateResult Executable::update(const Graph& newer, const DeviceMemory& memory) {
  Matcher matcher(memory);
  const UpdateResult result = matcher.match(*graph_, newer);
  if (result.mismatch != Mismatch::None) return result;
  std::shared_ptr<Graph> copy = newer.copy();
  matcher.inherit(*copy);
  graph_ = std::move(copy);
  index_nodes();
  return {};
}

}  // namespace ptxemu::runtime
