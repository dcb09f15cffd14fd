#include "runtime/core/graph/graph.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "runtime/core/graph/memory.h"

namespace ptxemu::runtime {
namespace {

std::atomic<uint64_t> nodes_made = 0;

bool is_memory_node(const Node& node) {
  return node.action<AllocateAction>() != nullptr || node.action<FreeAction>() != nullptr;
}

template <class A>
bool has_node_for(const Graph& graph, const GraphAllocation& memory) {
  return graph.find_node([&](const Node& node) {
    return node.action<A>() != nullptr && node.action<A>()->memory.get() == &memory;
  }) != nullptr;
}

ApiResult<> check_edge(const Action& from, const Action& to, EdgeKind kind) {
  if (kind == EdgeKind{}) return {};
  const bool joins_kernels = std::holds_alternative<KernelAction>(from) &&
                             (kind.type == 0 || std::holds_alternative<KernelAction>(to));
  if (joins_kernels && kind.from_port <= 2 && kind.to_port == 0 && kind.type <= 1) return {};
  return invalid_value();
}

void link(Node& from, Node& to, EdgeKind kind) {
  from.dependents.push_back({&to, kind});
  to.dependencies.push_back({&from, kind});
}

void erase_edge(Edges& edges, const Node& other) {
  std::erase_if(edges, [&](const Edge& edge) { return edge.node == &other; });
}

}  // namespace

ApiResult<> UserReferences::release(UserObject& object, uint64_t count) {
  const auto held = counts_.find(object.shared_from_this());
  if (held == counts_.end() || held->second < count) return invalid_value();
  if ((held->second -= count) == 0) counts_.erase(held);
  return {};
}

uint32_t Condition::value() const {
  uint32_t bits = 0;
  if (const auto mapping = memory.map_whole(raw(word->start)))
    std::memcpy(&bits, mapping.storage->data(), sizeof bits);
  return bits;
}

void Condition::set(uint32_t value, const HostCallRef& call) const {
  memory.set({{raw(word->start)}, {sizeof value}, value, sizeof value, call});
}

std::span<const std::shared_ptr<Graph>> graphs_in(const Action& action) {
  if (const auto* child = std::get_if<ChildAction>(&action)) return {&child->graph, 1};
  if (const auto* conditional = std::get_if<ConditionalAction>(&action)) return conditional->bodies;
  return {};
}

void set_content(Node& node, NodeContent content) {
  node.content = std::move(content);
  for (const auto& inner : graphs_in(node.content.action)) inner->owner_ = &node;
}

bool all_come_before(const Edges& earlier, const Edges& later) {
  std::unordered_set<const Node*> reached;
  for (Edges open = later; !open.empty();) {
    const Node* node = open.back().node;
    open.pop_back();
    if (reached.insert(node).second)
      open.insert(open.end(), node->dependencies.begin(), node->dependencies.end());
  }
  return std::ranges::all_of(earlier, [&](const Edge& edge) { return reached.contains(edge.node); });
}

Node& Graph::append(NodeContent content) {
  Node& node = *nodes_.emplace_back(std::make_unique<Node>());
  node.graph = this;
  node.id = ++nodes_made;
  set_content(node, std::move(content));
  return node;
}

ApiResult<> Graph::check_dependencies(const Edges& dependencies) const {
  std::unordered_set<const Node*> seen;
  for (const Edge& edge : dependencies) {
    if (edge.node->graph != this || !seen.insert(edge.node).second) return invalid_value();
  }
  return {};
}

ApiResult<Node*> Graph::add(NodeContent content, const Edges& dependencies) {
  if (auto valid = check_dependencies(dependencies); !valid) return valid.error();
  for (const Edge& edge : dependencies) {
    if (auto valid = check_edge(edge.node->content.action, content.action, edge.kind); !valid)
      return valid.error();
  }
  if (const auto* free = std::get_if<FreeAction>(&content.action)) {
    // Other graphs may each free an allocation, unless its own graph does.
    if (free->memory->has_free_node || has_node_for<FreeAction>(*this, *free->memory))
      return invalid_value("it has a free node already");
    free->memory->has_free_node = has_node_for<AllocateAction>(*this, *free->memory);
  }
  Node& node = append(std::move(content));
  for (const Edge& edge : dependencies) link(*edge.node, node, edge.kind);
  return &node;
}

ApiResult<> Graph::remove(Node& node) {
  if (has_memory_nodes()) return Failure{Status::NotSupported};
  for (const Edge& edge : node.dependencies) erase_edge(edge.node->dependents, node);
  for (const Edge& edge : node.dependents) erase_edge(edge.node->dependencies, node);
  std::erase_if(nodes_, [&](const auto& owned) { return owned.get() == &node; });
  return {};
}

ApiResult<> Graph::connect(Node& from, Node& to, EdgeKind kind) {
  if (from.graph != this || to.graph != this || &from == &to) return invalid_value();
  if (std::ranges::count(to.dependencies, &from, &Edge::node) != 0) return invalid_value();
  if (auto valid = check_edge(from.content.action, to.content.action, kind); !valid) return valid;
  link(from, to, kind);
  return {};
}

ApiResult<> Graph::disconnect(Node& from, Node& to, EdgeKind kind) {
  const auto edge = std::ranges::find(to.dependencies, &from, &Edge::node);
  if (to.graph != this || edge == to.dependencies.end() || edge->kind != kind) return invalid_value();
  if (has_memory_nodes()) return Failure{Status::NotSupported};
  to.dependencies.erase(edge);
  erase_edge(from.dependents, to);
  return {};
}

ApiResult<std::shared_ptr<Condition>> Graph::add_condition(DeviceMemory& memory,
                                                           std::optional<uint32_t> value_at_launch,
                                                           const HostCallRef& call) {
  auto word = memory.allocate({MemoryKind::Internal, sizeof(uint32_t), call});
  if (!word) return Failure{Status::OutOfMemory};
  const auto& condition =
      conditions_.emplace_back(std::make_shared<Condition>(memory, *std::move(word), value_at_launch));
  condition->set(0, call);
  return condition;
}

std::shared_ptr<Condition> Graph::find_condition(DeviceAddress handle) const {
  for (const auto& condition : conditions_) {
    if (condition->word->start == handle) return condition;
  }
  return owner_ != nullptr ? owner_->graph->find_condition(handle) : nullptr;
}

std::shared_ptr<Graph> Graph::copy() const {
  auto twin = std::make_shared<Graph>();
  twin->user_objects = user_objects;
  twin->conditions_ = conditions_;
  std::unordered_map<const Node*, Node*> twins;
  for (const auto& node : nodes_) {
    NodeContent content = node->content;
    if (auto* child = std::get_if<ChildAction>(&content.action)) child->graph = child->graph->copy();
    if (auto* conditional = std::get_if<ConditionalAction>(&content.action)) {
      for (auto& body : conditional->bodies) body = body->copy();
    }
    Node& added = twin->append(std::move(content));
    added.original = node->id;
    added.enabled = node->enabled;
    twins[node.get()] = &added;
  }
  for (const auto& node : nodes_) {
    for (const Edge& edge : node->dependencies) link(*twins[edge.node], *twins[node.get()], edge.kind);
  }
  return twin;
}

std::vector<const Node*> Graph::in_order() const {
  const auto is_younger = [](const Node* a, const Node* b) { return a->id > b->id; };
  std::priority_queue<const Node*, std::vector<const Node*>, decltype(is_younger)> ready;
  std::unordered_map<const Node*, size_t> met;
  for (const auto& node : nodes_) {
    if (node->dependencies.empty()) ready.push(node.get());
  }
  std::vector<const Node*> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const Edge& edge : order.back()->dependents) {
      if (++met[edge.node] == edge.node->dependencies.size()) ready.push(edge.node);
    }
  }
  return order;
}

Node* Graph::find_node(const std::function<bool(const Node&)>& test) const {
  for (const auto& node : nodes_) {
    if (test(*node)) return node.get();
    for (const auto& inner : graphs_in(node->content.action)) {
      if (Node* found = inner->find_node(test)) return found;
    }
  }
  return nullptr;
}

bool Graph::has_memory_nodes() const { return find_node(is_memory_node) != nullptr; }

bool Graph::is_unique() const {
  return find_node([](const Node& node) {
           return is_memory_node(node) || node.action<ConditionalAction>() != nullptr;
         }) != nullptr;
}

bool Graph::is_conditional_body() const {
  return owner_ != nullptr &&
         (owner_->action<ConditionalAction>() != nullptr || owner_->graph->is_conditional_body());
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node* node : graph.in_order()) {
    visit(*node);
    for (const auto& inner : graphs_in(node->content.action)) for_each_node(*inner, visit);
  }
}

}  // namespace ptxemu::runtime
