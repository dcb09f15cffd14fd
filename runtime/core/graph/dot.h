#pragma once

#include <string>

#include "runtime/core/graph/graph.h"

namespace ptxemu::runtime {

std::string to_dot(const Graph& graph);  // for Graphviz

}  // namespace ptxemu::runtime
