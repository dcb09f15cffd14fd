#include "runtime/core/graph/graph.h"

#include <fmt/core.h>

#include <array>

namespace ptxemu::runtime {
namespace {

std::string label_of(const Node& node) {
  if (const auto* launch = node.action<KernelAction>()) return launch->kernel.function->name;
  if (node.action<LibraryAction>() != nullptr) return node.content.call->api;
  constexpr std::array<const char*, std::variant_size_v<Action>> kByAction{
      "EMPTY",      "",          "MEMCPY",   "MEMSET", "HOST",        "MEM_OP", "EVENT_RECORD",
      "EVENT_WAIT", "MEM_ALLOC", "MEM_FREE", "GRAPH",  "CONDITIONAL", ""};
  return kByAction[node.content.action.index()];
}

void append(const Graph& graph, std::string& text, unsigned& graphs) {
  text += fmt::format("subgraph cluster_{} {{\n", ++graphs);
  for (const auto& node : graph.nodes()) {
    text += fmt::format("node_{} [label=\"{}\"];\n", node->id, label_of(*node));
    for (const Edge& edge : node->dependencies)
      text += fmt::format("node_{} -> node_{};\n", edge.node->id, node->id);
    for (const auto& inner : graphs_in(node->content.action)) append(*inner, text, graphs);
  }
  text += "}\n";
}

}  // namespace

std::string to_dot(const Graph& graph) {
  std::string text = "digraph dot {\n";
  unsigned graphs = 0;
  append(graph, text, graphs);
  return text + "}\n";
}

}  // namespace ptxemu::runtime
