#include "replay/query/folding.h"

#include <algorithm>

namespace ptxemu::trace {
namespace {

void include(Values& values, const Datum& value) {
  if (values.count++ == 0) values.last = values.least = values.greatest = value;
  for (unsigned i = 0; i < value.elements(); ++i) {
    const Datum element = value.element(i);
    if (element.float_class() == FloatClass::Nan) continue;
    const bool is_first = values.count == 1 && i == 0;
    if (is_first || !(values.least.number() <= element.number())) values.least = element;
    if (is_first || !(values.greatest.number() >= element.number())) values.greatest = element;
  }
}

void include(std::optional<Element>& kept, const std::optional<Element>& element) {
  if (!kept || !element) return;
  kept->indices = {std::min(kept->indices.first, element->index),
                   std::max(kept->indices.last, element->index)};
}

uint64_t start_of(const Element& it) {
  return it.array.empty() ? 0 : it.location.address - it.index * bytes_of(it.type);
}

// Two launches may call one array by two names, and two arrays by one.
bool in_same_array(const std::optional<Element>& a, const std::optional<Element>& b) {
  if (!a || !b) return !a && !b;
  return a->location.space == b->location.space && a->type == b->type && start_of(*a) == start_of(*b);
}

}  // namespace

// Columns are left out, and so are the lines of libraries, unless there are no others.
uint32_t SliceBuilder::source_of(Id stack) {
  const auto [known, is_new] = sources_.try_emplace(stack);
  if (!is_new) return known->second;
  std::vector<std::pair<Id, uint32_t>> chain;
  for (const Frame& frame : definitions_.stacks[stack].frames) {
    if (frame.line != 0 && (!definitions_.files[frame.file].library || !definitions_.has_user_line(stack))) {
      chain.emplace_back(frame.file, frame.line);
    }
  }
  return known->second = chain.empty() ? 0 : chains_.try_emplace(chain, chains_.size() + 1).first->second;
}

Operation* SliceBuilder::operation_in(NodeId node, const Instance& instance) {
  for (Operation& operation : slice_.nodes[node].operations) {
    if (operation.op->mnemonic == instance.step.op->mnemonic && operation.born == instance.born &&
        operation.result.last.is_finite() == instance.result.is_finite() &&
        in_same_array(operation.read, instance.read) && in_same_array(operation.written, instance.written)) {
      return &operation;
    }
  }
  return nullptr;
}

// The times that a line gave a NaN are kept apart from the others, unless it goes from one to the other
// within the line. So the way to a birth is never hidden in a loop.
std::optional<NodeId> SliceBuilder::home_of(const Line& line, const Instance& instance,
                                            std::span<const NodeId> wanted_by) {
  for (const NodeId user : wanted_by) {
    const auto found = lines_.find(user);
    if (found == lines_.end()) continue;
    Line theirs = found->second;
    theirs.finite = line.finite;
    if (theirs == line) return user;
  }
  if (const auto found = nodes_.find(line); found != nodes_.end()) return found->second;
  if (line.source != 0) return std::nullopt;

  // Without source lines, an unrolled loop shows as an instruction that feeds its like.
  for (const NodeId user : wanted_by) {
    const auto found = lines_.find(user);
    if (found == lines_.end() || found->second.source != 0 || found->second.kernel != line.kernel) continue;
    if (operation_in(user, instance) != nullptr) return nodes_[line] = user;
    if (slice_.nodes[user].operations.front().result.count == 1) continue;
    for (const size_t input : slice_.nodes[user].inputs) {
      if (operation_in(input, instance) != nullptr && lines_[input].kernel == line.kernel)
        return nodes_[line] = input;
    }
  }
  return std::nullopt;
}

SliceBuilder::Folded SliceBuilder::add(const Instance& instance, std::span<const NodeId> wanted_by) {
  const auto& [event, launch, step, lane, stack, result, born, read, written] = instance;
  const uint32_t source = source_of(stack);
  const Line line{launch.kernel, event.stack, source, source == 0 ? step.op->instruction.line : 0,
                  result.is_finite()};
  const NodeId node = home_of(line, instance, wanted_by).value_or(slice_.nodes.size());
  if (node == slice_.nodes.size()) {
    slice_.nodes.push_back({.stack = stack, .program = step.program, .kernel = launch.kernel});
    nodes_[line] = node;
    lines_[node] = line;
  }
  for (const NodeId user : wanted_by) link(user, node);

  Operation* operation = operation_in(node, instance);
  if (operation == nullptr) {
    operation = &slice_.nodes[node].operations.emplace_back(
        Operation{.op = step.op,
                  .step = step.number,
                  .launch = launch.number,
                  .child = launch.child,
                  .block = launch.grid.at(step.cta),
                  .thread = launch.block.at(uint64_t{step.warp} * kWarpSize + lane),
                  .born = born,
                  .flushed = step.executed.has(lane) && flushing_lanes(step, LaneMask::only(lane)),
                  .read = read,
                  .written = written});
  }
  include(operation->result, result);
  include(operation->read, read);
  include(operation->written, written);
  return {node, *operation};
}

NodeId SliceBuilder::add(Node origin, std::optional<Datum> value, NodeId wanted_by) {
  const std::optional<Element> element = origin.element;
  // Without their lines, only their sources tell copies apart.
  const bool goes_by_source = origin.kind == Node::Kind::Copy && !definitions_.has_user_line(*origin.stack);
  const std::string array = goes_by_source ? std::to_string(start_of(*element))
                            : element      ? element->array
                                           : "";
  const int finiteness =
      origin.birth ? static_cast<int>(*origin.birth) : static_cast<int>(!value || value->is_finite());
  const auto [known, is_new] = origins_.try_emplace(
      {origin.kind, origin.stack, origin.api, origin.subject, array, finiteness}, slice_.nodes.size());
  if (is_new) slice_.nodes.push_back(std::move(origin));
  Node& node = slice_.nodes[known->second];
  if (value) include(node.values ? *node.values : node.values.emplace(), *value);
  include(node.element, element);
  link(wanted_by, known->second);
  return known->second;
}

void SliceBuilder::link(NodeId from, NodeId to) {
  std::vector<size_t>& inputs = from == kRoot ? slice_.roots : slice_.nodes[from].inputs;
  if (from != to && std::ranges::find(inputs, to) == inputs.end()) inputs.push_back(to);
}

void SliceBuilder::mark_partial(NodeId node) {
  if (node == kRoot) {
    add({.kind = Node::Kind::Untraced, .subject = "steps that were not followed"}, std::nullopt, kRoot);
  } else {
    slice_.nodes[node].partial = true;
  }
}

}  // namespace ptxemu::trace
