// Builds a slice from the instructions and host calls that belong to it, folding those of one line into one
// node.
#pragma once

#include <map>
#include <span>
#include <tuple>

#include "replay/query/live_set.h"
#include "replay/query/slice.h"

namespace ptxemu::trace {

// One thread's run of one instruction.
struct Instance {
  const Event& event;  // the launch's
  const Launch& launch;
  const Step& step;
  unsigned lane = 0;
  Id stack = 0;
  Datum result;
  bool born = false;
  std::optional<Element> read;
  std::optional<Element> written;
};

class SliceBuilder {
 public:
  explicit SliceBuilder(const Definitions& definitions) : definitions_(definitions) {}

  struct Folded {
    NodeId node;
    Operation& operation;  // if its count is 1, it is new, and lacks its operands
  };
  Folded add(const Instance& instance, std::span<const NodeId> wanted_by);

  // Joins an earlier node that differs only in its value and in the element's index.
  NodeId add(Node origin, std::optional<Datum> value, NodeId wanted_by);

  void mark_partial(NodeId node);
  Slice finish() && { return std::move(slice_); }

 private:
  // The same line is the same thing only in the same kernel, launched from the same place.
  struct Line {
    Id kernel = 0;
    Id launch_stack = 0;
    uint32_t source = 0;    // numbers the distinct chains of source lines, from 1
    uint32_t ptx_line = 0;  // only without a source line
    bool finite = true;

    auto operator<=>(const Line&) const = default;
  };

  uint32_t source_of(Id stack);
  std::optional<NodeId> home_of(const Line& line, const Instance& instance,
                                std::span<const NodeId> wanted_by);
  Operation* operation_in(NodeId node, const Instance& instance);
  void link(NodeId from, NodeId to);

  const Definitions& definitions_;
  Slice slice_;
  std::map<Id, uint32_t> sources_;
  std::map<std::vector<std::pair<Id, uint32_t>>, uint32_t> chains_;
  std::map<Line, NodeId> nodes_;
  std::map<NodeId, Line> lines_;
  std::map<std::tuple<Node::Kind, std::optional<Id>, std::string, std::string, std::string, int>, NodeId>
      origins_;
};

}  // namespace ptxemu::trace
