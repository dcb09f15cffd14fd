// A slice for people: a tree in which each line appears once, as near to the root as it can.
#include <algorithm>

#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

using Kind = Node::Kind;

constexpr size_t kUsualNodes = 16;
constexpr size_t kUsualOrigins = 6;     // whose paths are shown beyond those
constexpr size_t kUsualArithmetic = 3;  // kinds of instruction on one line, apart from accesses and births
constexpr size_t kMostOperands = 5;
constexpr size_t kNoParent = SIZE_MAX;

bool is_notable(const Operation& operation) { return operation.born || operation.flushed; }

bool has_birth(const Node& node) { return node.birth || std::ranges::any_of(node.operations, is_notable); }

std::string operands_text(const Operation& operation) {
  std::vector<Operation::Input> inputs = operation.operands;
  if (inputs.size() > kMostOperands)
    std::ranges::stable_partition(inputs, [](const auto& it) { return !it.value.is_finite(); });
  std::string text;
  for (size_t i = 0; i < std::min(inputs.size(), kMostOperands); ++i) {
    text += fmt::format("{}{}{}", i == 0 ? "" : ", ", inputs[i].name_matters ? inputs[i].name + " = " : "",
                        to_string(inputs[i].value));
  }
  return inputs.empty() ? "" : fmt::format("({}{})", text, inputs.size() > kMostOperands ? ", ..." : "");
}

// "  [64 times: elements 0 to 63, values 1 to 8]"
std::string repeats_text(const Values* values, const std::optional<Element>& element, uint64_t count) {
  if (count <= 1) return "";
  std::string ranges;
  if (element && element->indices.first != element->indices.last) {
    ranges = fmt::format(", elements {} to {}", element->indices.first, element->indices.last);
  }
  if (values != nullptr && values->least.bits != values->greatest.bits) {
    ranges += fmt::format(", values {} to {}", to_string(values->least), to_string(values->greatest));
  }
  return fmt::format("  [{} times{}]", count, ranges);
}

class SliceText {
 public:
  SliceText(const Definitions& definitions, const Slice& slice, const TextLimits& limits)
      : places_(definitions),
        nodes_(slice.nodes),
        roots_(slice.roots),
        all_(limits.all),
        parents_(nodes_.size(), kNoParent),
        states_(nodes_.size()) {
    choose(limits.limit.value_or(all_ ? SIZE_MAX : kUsualNodes));
  }

  std::string text() {
    for (const size_t root : roots_) print(root, nullptr, "", "");
    const auto hidden = std::ranges::count(states_, State::Hidden);
    if (hidden != 0)
      out_ += text_line("({} not shown; --limit N or --all shows more)", count_of(hidden, "node"));
    return std::move(out_);
  }

  std::vector<page::GraphNode> graph() {
    std::vector<size_t> order(roots_.begin(), roots_.begin() + (roots_.empty() ? 0 : 1));
    std::vector<page::GraphNode> graph;
    for (size_t i = 0; i < order.size(); ++i) {
      const Node& node = nodes_[order[i]];
      const Line line = line_of(node);
      graph.push_back({.file = line.file != nullptr ? line.file->path : "",
                       .line = line.number,
                       .value = value_of(node),
                       .details = details_of(node, i == 0 ? nullptr : &nodes_[parents_[order[i]]]),
                       .is_notable = node.kind == Kind::Unwritten || has_birth(node)});
      for (const size_t input : node.inputs) {
        if (states_[input] == State::Hidden) continue;
        graph.back().inputs.push_back(std::ranges::find(order, input) - order.begin());
        if (graph.back().inputs.back() == order.size()) order.push_back(input);
      }
    }
    return graph;
  }

 private:
  enum class State : uint8_t { Hidden, Chosen, Printed };

  // The nodes nearest to the root, and the paths to the nearest births and origins.
  void choose(size_t most) {
    std::vector<size_t> order = roots_;
    for (const size_t root : roots_) parents_[root] = root;
    for (size_t i = 0; i < order.size(); ++i) {
      for (const size_t input : nodes_[order[i]].inputs) {
        if (parents_[input] != kNoParent) continue;
        parents_[input] = order[i];
        order.push_back(input);
      }
    }
    size_t ends = 0;
    size_t births = 0;
    for (size_t i = 0; i < order.size(); ++i) {
      const Node& node = nodes_[order[i]];
      const bool is_passed_on =
          (node.kind == Kind::Argument || node.kind == Kind::Library) && !node.inputs.empty();
      const bool is_end = node.kind != Kind::Line && !is_passed_on && ends++ < kUsualOrigins;
      const bool is_birth = has_birth(node) && births++ < kUsualOrigins;
      if (i >= std::max(most, roots_.size()) && !is_end && !is_birth) continue;
      for (size_t at = order[i]; states_[at] == State::Hidden; at = parents_[at]) states_[at] = State::Chosen;
    }
  }

  Line line_of(const Node& node) const {
    if (node.kind != Kind::Line) return node.stack ? places_.line_of(*node.stack) : Line{};
    return places_.line_of(node.program, node.operations.front().op->instruction, *node.stack);
  }

  static std::string value_of(const Node& node) {
    if (node.kind != Kind::Line) return node.values ? to_string(node.values->last) + "  " : "";
    return node.operations.front().has_value ? to_string(node.operations.front().result.last) + "  " : "";
  }

  std::string origin_text(const Node& node) {
    const std::string element = node.element ? to_string(*node.element) : node.subject;
    const std::string call = node.api.empty() ? "the host" : node.api;
    switch (node.kind) {
      case Kind::Copy: {
        const std::string what =
            node.element->array.empty() ? "it" : element.substr(node.element->array.size() + 1);
        if (node.subject == "host") return fmt::format("{} uploaded {} of its source", call, what);
        return fmt::format("{} copied {} of its source, in {} memory", call, what, node.subject);
      }
      case Kind::Set: return call + " set it";
      case Kind::Library:
        return fmt::format("{} wrote {}{}{}", call, element,
                           !node.birth                     ? ""
                           : node.birth == FloatClass::Nan ? "  [nan is born]"
                                                           : "  [inf is born]",
                           node.partial ? "; not all of its inputs were followed" : "");
      case Kind::Argument:
        return fmt::format(
            "{} of the launch of {}{}", node.subject, places_.title_of(node.kernel),
            node.partial ? "; the chain ends at this argument, as the steps that stored it are not at hand"
                         : "");
      case Kind::Initial: return "the initial value of " + element;
      case Kind::Host:
        return fmt::format("{} is in {} memory: the host wrote it directly, if anything did", element,
                           node.subject);
      case Kind::Unwritten:
        if (node.element && !node.subject.empty()) return fmt::format("{} is {}", element, node.subject);
        return fmt::format("{} was never written{}", element, node.api.empty() ? "" : " after " + node.api);
      default:
        if (node.stack)
          return fmt::format("may have been written by {} of {}, which the trace lacks", node.subject,
                             places_.title_of(node.kernel));
        return fmt::format("{} written by {}", node.element ? element + " was" : "it was", node.subject);
    }
  }

  std::string text_of(const Node& node, const Operation& operation) {
    const std::string value = to_string(operation.result.last);
    std::string text = operation.op->mnemonic;
    if (operation.written) {
      const bool is_store = operation.op->dataflow() == Dataflow::Store && operation.op->access;
      text +=
          fmt::format("{} {} <- {}", is_store ? "" : operands_text(operation), to_string(*operation.written),
                      operation.read        ? to_string(*operation.read)
                      : operation.has_value ? value
                                            : "filler");
    } else if (operation.read && !operation.op->access) {
      text += fmt::format(" = {}, from texels such as {}", value, to_string(*operation.read));
    } else if (operation.read) {
      text += fmt::format(" {} = {}", to_string(*operation.read), value);
    } else {
      text += fmt::format("{} = {}{}", operands_text(operation), value,
                          operation.cell.empty() ? "" : " in " + operation.cell);
    }
    if (operation.born)
      text += fmt::format("  [{} is born]",
                          operation.result.last.float_class() == FloatClass::Nan ? "nan" : "inf");
    if (operation.flushed) text += "  [flushed to zero]";
    return text + places_.fusion_note(node.program, *operation.op, *node.stack) +
           repeats_text(operation.has_value ? &operation.result : nullptr,
                        operation.read ? operation.read : operation.written, operation.result.count);
  }

  // Who ran it, as far as that differs from who used it.
  std::string runner_of(const Node& node, const Node* user) {
    const Operation& own = node.operations.front();
    const Operation* theirs =
        user != nullptr && user->kind == Kind::Line ? &user->operations.front() : nullptr;
    const bool new_launch = theirs == nullptr || theirs->launch != own.launch || theirs->child != own.child;
    const bool new_block = new_launch || theirs->block != own.block;
    if (!new_block && theirs->thread == own.thread) return "";
    return fmt::format("{}{}thread {}, step {}",
                       new_launch ? places_.title_of(own.launch, own.child, node.kernel) + ", " : "",
                       new_block ? fmt::format("block {}, ", own.block) : "", own.thread, own.step);
  }

  std::vector<std::string> details_of(const Node& node, const Node* user) {
    if (node.kind != Kind::Line) {
      return {origin_text(node) + repeats_text(node.values ? &*node.values : nullptr, node.element,
                                               node.values ? node.values->count : 1)};
    }
    std::vector<std::string> details;
    if (std::string runner = runner_of(node, user); !runner.empty()) details.push_back(std::move(runner));
    size_t arithmetic = 0;
    size_t skipped = 0;
    for (const Operation& operation : node.operations) {
      if (all_ || operation.read || operation.written || is_notable(operation) ||
          ++arithmetic <= kUsualArithmetic) {
        details.push_back(text_of(node, operation));
      } else {
        ++skipped;
      }
    }
    if (skipped != 0) details.push_back(fmt::format("and {} of instruction", count_of(skipped, "more kind")));
    if (node.partial) details.emplace_back("not all of its inputs were followed");
    return details;
  }

  void print(size_t id, const Node* user, const std::string& branch, const std::string& indent) {
    const Node& node = nodes_[id];
    states_[id] = State::Printed;
    std::vector<size_t> inputs;
    std::ranges::copy_if(node.inputs, std::back_inserter(inputs),
                         [&](size_t input) { return states_[input] != State::Hidden; });
    std::ranges::stable_partition(inputs, [&](size_t input) { return parents_[input] == id; });
    const size_t hidden = node.inputs.size() - inputs.size();

    const Line line = line_of(node);
    const std::vector<std::string> details = details_of(node, user);
    if (line.file == nullptr) {
      out_ += text_line("{}{}{}", branch, value_of(node), details.front());
    } else {
      out_ += text_line("{}{}{}  {}", branch, value_of(node), places_.name_of(line), places_.excerpt(line));
      for (const std::string& detail : details)
        out_ += text_line("{}{}   {}", indent, node.inputs.empty() ? " " : "│", detail);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_last = i + 1 == inputs.size() && hidden == 0;
      const std::string twig = indent + (is_last ? "└─ " : "├─ ");
      if (parents_[inputs[i]] == id) {
        print(inputs[i], &node, twig, indent + (is_last ? "   " : "│  "));
        continue;
      }
      const Node& input = nodes_[inputs[i]];
      out_ += text_line("{}{}, as {}", twig,
                        line_of(input).file != nullptr ? places_.name_of(line_of(input)) : origin_text(input),
                        states_[inputs[i]] == State::Printed ? "above" : "below");
    }
    if (hidden != 0) out_ += text_line("{}└─ {}", indent, count_of(hidden, "more input"));
  }

  Places places_;
  std::string out_;
  const std::vector<Node>& nodes_;
  const std::vector<size_t>& roots_;
  const bool all_;
  std::vector<size_t> parents_;
  std::vector<State> states_;
};

}  // namespace

std::vector<page::GraphNode> graph_of(const Trace& trace, const Slice& slice) {
  return SliceText(trace, slice, {}).graph();
}

std::string to_text(const Trace& trace, const Explanation& explanation, const TextLimits& limits) {
  std::string tree = SliceText(trace, explanation.slice, limits).text();
  if (!explanation.element) return tree;
  return text_line("{}, {}:", to_string(*explanation.element),
                   explanation.launch ? "after " + launch_text(*explanation.launch, explanation.child)
                                      : "in the end") +
         tree;
}

}  // namespace ptxemu::trace
