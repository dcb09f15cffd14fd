// The ways to name the value that `why` explains.
#pragma once

#include "replay/query/elements.h"
#include "replay/query/search.h"
#include "replay/query/slicer.h"

namespace ptxemu::trace {

struct Explanation {
  // What was asked about: an element, and the launch after which it had the value; or else a step.
  std::optional<Element> element;
  std::optional<uint64_t> launch;
  uint64_t child = 0;
  std::optional<uint64_t> step;
  Dim3 block;
  Dim3 thread;

  Slice slice;
};

// An element, as the last of the filter's launches left it, with its descendants. Shared memory is that of
// the filter's block.
Result<Explanation> why_element(Trace& trace, const Filter& filter, const ElementName& name,
                                const SliceOptions& options);

// The first value of a kind that an instruction computed; failing that, its first appearance. No nodes if it
// has none.
Result<Explanation> why_value(Trace& trace, Filter filter, const ValueQuery& target,
                              const SliceOptions& options);

// The last value that the filter's steps gave, in the first lane that it lets through: a result, what was
// stored, or the condition of a branch. `operand` picks a register by name instead.
Result<Explanation> why_step(Trace& trace, Filter filter, const std::string& operand,
                             const SliceOptions& options);

// What the filter's one step and thread found at a generic address, or left there.
Result<Explanation> why_memory(Trace& trace, Filter filter, bool after, uint64_t address, ptx::Type type,
                               const SliceOptions& options);

}  // namespace ptxemu::trace
