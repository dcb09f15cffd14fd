// A graph of actions, as a program builds or captures it. Its callers hold Device::graph_mutex().
#pragma once

#include <any>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/core/action.h"
#include "runtime/core/graph/registered.h"
#include "runtime/core/status.h"

namespace ptxemu::runtime {

struct Node;

// A programmatic edge lets a kernel start early. We wait for the whole of the earlier one, which is legal.
struct EdgeKind {
  uint8_t from_port = 0;
  uint8_t to_port = 0;
  uint8_t type = 0;

  bool operator==(const EdgeKind&) const = default;
};

struct Edge {
  Node* node = nullptr;  // at the other end
  EdgeKind kind;
};
using Edges = std::vector<Edge>;

// All that a program can set of a node.
struct NodeContent {
  Action action;
  HostCallRef call;
  std::any as_given;  // the API's own description, where the action does not tell it all
};

struct Node : Registered<Node> {
  Graph* graph = nullptr;
  uint64_t id = 0;
  uint64_t original = 0;  // the id of the node that this is a copy of
  NodeContent content;
  Edges dependencies;
  Edges dependents;
  bool enabled = true;
  std::vector<void*> lent;  // an array that the API has handed out, and the node must keep alive

  template <class A>
  A* action() {
    return std::get_if<A>(&content.action);
  }
  template <class A>
  const A* action() const {
    return std::get_if<A>(&content.action);
  }
};

// Something of the program's, which is destroyed when no one refers to it any longer.
struct UserObject : Registered<UserObject>, std::enable_shared_from_this<UserObject> {
  explicit UserObject(HostAction destructor) : destroy(destructor) {}
  ~UserObject() { destroy.function(destroy.data); }

  const HostAction destroy;
};

// Counted references to user objects.
class UserReferences {
 public:
  void retain(UserObject& object, uint64_t count) { counts_[object.shared_from_this()] += count; }
  ApiResult<> release(UserObject& object, uint64_t count);

 private:
  std::map<std::shared_ptr<UserObject>, uint64_t> counts_;
};

// What a conditional node tests: a word of device memory, whose address is its handle.
struct Condition {
  Condition(DeviceMemory& device_memory, AllocationRef allocation, std::optional<uint32_t> value)
      : memory(device_memory), word(std::move(allocation)), value_at_launch(value) {}
  Condition(const Condition&) = delete;
  Condition& operator=(const Condition&) = delete;
  ~Condition() { memory.release(word, nullptr); }

  uint32_t value() const;
  void set(uint32_t value, const HostCallRef& call) const;

  DeviceMemory& memory;
  const AllocationRef word;
  const std::optional<uint32_t> value_at_launch;
  bool has_node = false;
};

class Graph : public Registered<Graph>, public std::enable_shared_from_this<Graph> {
 public:
  Graph() = default;

  const std::vector<std::unique_ptr<Node>>& nodes() const { return nodes_; }  // oldest first

  ApiResult<Node*> add(NodeContent content, const Edges& dependencies);
  ApiResult<> remove(Node& node);
  ApiResult<> check_dependencies(const Edges& dependencies) const;  // they are ours, and differ
  ApiResult<> connect(Node& from, Node& to, EdgeKind kind);
  ApiResult<> disconnect(Node& from, Node& to, EdgeKind kind);

  ApiResult<std::shared_ptr<Condition>> add_condition(DeviceMemory& memory,
                                                      std::optional<uint32_t> value_at_launch,
                                                      const HostCallRef& call);
  // Among its own, and those of the graphs that it is a part of.
  std::shared_ptr<Condition> find_condition(DeviceAddress handle) const;
  const std::vector<std::shared_ptr<Condition>>& conditions() const { return conditions_; }

  std::shared_ptr<Graph> copy() const;  // with the graphs inside it
  // Each node after its dependencies, and otherwise oldest first. Those on or behind a cycle are left out.
  std::vector<const Node*> in_order() const;
  // The first node, here or in a graph inside, for which `test` is true.
  Node* find_node(const std::function<bool(const Node&)>& test) const;

  // Memory and conditions have one address each, so a graph with those cannot be in two places at once.
  bool is_unique() const;
  bool is_conditional_body() const;

  UserReferences user_objects;
  std::weak_ptr<const void> executable;  // the last that was made of it

 private:
  Node& append(NodeContent content);
  bool has_memory_nodes() const;

  std::vector<std::unique_ptr<Node>> nodes_;
  std::vector<std::shared_ptr<Condition>> conditions_;
  const Node* owner_ = nullptr;  // the child or conditional node that holds it

  friend void set_content(Node& node, NodeContent content);
};

void set_content(Node& node, NodeContent content);
std::span<const std::shared_ptr<Graph>> graphs_in(const Action& action);
// Whether each of `earlier` is one of `later`, or comes before one.
bool all_come_before(const Edges& earlier, const Edges& later);

// Each after those that it depends on, and with those of the graphs inside it.
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);

std::string to_dot(const Graph& graph);  // for Graphviz

}  // namespace ptxemu::runtime
