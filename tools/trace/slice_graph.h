#pragma once

#include "replay/query/slice.h"
#include "report/page/page.h"

namespace ptxemu::trace {

// What `trace why` would print, for the HTML report.
std::vector<page::GraphNode> graph_of(const Trace& trace, const Slice& slice);

}  // namespace ptxemu::trace
