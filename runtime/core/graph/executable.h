// An instantiated graph: a private copy, which only updates change. Its callers hold Device::graph_mutex().
#pragma once

#include <memory>
#include <unordered_map>

#include "runtime/core/graph/graph.h"

namespace ptxemu::runtime {

// Why an update was refused. In CUDA's order.
enum class Mismatch : uint8_t {
  None,
  Other,
  Topology,
  NodeType,
  Function,
  Parameters,
  NotSupported,
  UnsupportedFunctionChange,
  Attributes,
};

struct UpdateResult {
  Mismatch mismatch = Mismatch::None;
  const Node* node = nullptr;        // of the newer graph
  const Node* dependency = nullptr;  // of that node, if an edge is what differs
};

enum class Flaw : uint8_t { Cycle, NodeOutOfPlace, UnusedCondition, AlreadyInstantiated };

class Executable {
 public:
  static Result<std::shared_ptr<Executable>, Flaw> instantiate(Graph& source, uint64_t flags,
                                                               bool frees_on_launch);

  const Graph& graph() const { return *graph_; }
  uint64_t flags() const { return flags_; }  // as the program gave them
  bool frees_on_launch() const { return frees_on_launch_; }

  // Nodes are named by those of the graph that it was instantiated from. Null if there is no such node.
  Node* copy_of(const Node& original) const;
  ApiResult<> set_content(Node& copy, NodeContent content, const DeviceMemory& memory);
  UpdateResult update(const Graph& newer, const DeviceMemory& memory);

  const DriverContext* context = nullptr;
  OperationRef last_launch;  // launches of one executable never overlap

 private:
  void index_nodes();

  std::shared_ptr<Graph> graph_;
  uint64_t flags_ = 0;
  bool frees_on_launch_ = false;
  std::unordered_map<uint64_t, Node*> copies_;  // by the original's id
};

}  // namespace ptxemu::runtime
