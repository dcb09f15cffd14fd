// Slices and statistics for programs.
#include "tools/trace/json.h"
#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

const char* name_of(Node::Kind kind) {
  constexpr const char* kNames[] = {"line", "copy",      "set",      "argument", "initial",
                                    "host", "unwritten", "untraced", "library"};
  static_assert(std::size(kNames) == static_cast<size_t>(Node::Kind::Library) + 1);
  return kNames[static_cast<size_t>(kind)];
}

void add_values(Json& json, const Values& values, bool are_known = true) {
  json["count"] = values.count;
  if (!are_known) return;
  json.update(json_of(values.last));
  json["least"] = to_string(values.least);
  json["greatest"] = to_string(values.greatest);
}

Json json_of(JsonDocument& document, const Node& node, const Operation& operation) {
  const Op& op = *operation.op;
  Json json = {{"opcode", op.mnemonic},
               {"instruction", op.instruction.text},
               {"step", operation.step},
               {"launch", operation.launch},
               {"block", json_of(operation.block)},
               {"thread", json_of(operation.thread)},
               {"born", operation.born},
               {"flushed", operation.flushed},
               {"operands", Json::array()}};
  if (operation.child != 0) json["child"] = operation.child;
  for (const Operation::Input& input : operation.operands) {
    Json& operand = json["operands"].emplace_back(Json{{"name", input.name}});
    operand.update(trace::json_of(input.value));
  }
  add_values(json, operation.result, operation.has_value);
  if (operation.read) json["read"] = trace::json_of(*operation.read);
  if (operation.written) json["written"] = trace::json_of(*operation.written);
  if (!operation.cell.empty()) json["cell"] = operation.cell;
  if (op.fused_with) json["fused_with"] = document.place(node.program, *op.fused_with, op.fused_with->stack);
  return json;
}

Json json_of(JsonDocument& document, const Definitions& definitions, const Node& node, size_t id) {
  Json json = {{"id", id}, {"kind", name_of(node.kind)}};
  if (node.kind == Node::Kind::Line) {
    const Operation& last = node.operations.front();
    json["location"] = document.place(node.program, last.op->instruction, *node.stack);
    json["kernel"] = demangle(definitions.names[definitions.kernels[node.kernel].name].text);
    add_values(json, last.result, last.has_value);
    for (const Operation& operation : node.operations)
      json["operations"].push_back(json_of(document, node, operation));
  } else {
    if (node.stack) json["location"] = document.place(*node.stack, node.api);
    if (!node.subject.empty())
      json[node.kind == Node::Kind::Copy || node.kind == Node::Kind::Host ? "memory" : "subject"] =
          node.subject;
    if (node.element) json["element"] = trace::json_of(*node.element);
    if (node.values) add_values(json, *node.values);
    if (node.kind == Node::Kind::Library) json["born"] = node.birth.has_value();
  }
  json["inputs"] = node.inputs;
  json["partial"] = node.partial;
  return json;
}

Json json_of(const Counts& counts) {
  const auto& [global, shared, floats] = std::tie(counts.global, counts.shared, counts.floats);
  Json json = {{"instructions", counts.instructions},
               {"active_lanes", counts.active_lanes},
               {"executed_lanes", counts.executed_lanes},
               {"branches", counts.branches},
               {"divergent_branches", counts.divergent_branches}};
  if (global.requests != 0) {
    json["global"] = {{"requests", global.requests},
                      {"uncoalesced", global.wasteful},
                      {"sectors", global.cost},
                      {"ideal_sectors", global.least_cost}};
  }
  if (shared.requests != 0) {
    json["shared"] = {{"requests", shared.requests},
                      {"conflicted", shared.wasteful},
                      {"passes", shared.cost},
                      {"bank_conflicts", shared.cost - shared.least_cost}};
  }
  if (const TileTraffic& tiles = counts.tiles; tiles.requests != 0) {
    json["tiles"] = {{"requests", tiles.requests},
                     {"global_bytes", tiles.global_bytes},
                     {"sectors", tiles.sectors},
                     {"shared_bytes", tiles.shared_bytes}};
  }
  if (floats.values == 0) return json;
  json["floats"] = {{"values", floats.values},
                    {"subnormal", floats.subnormals},
                    {"inf", floats.infinities},
                    {"nan", floats.nans}};
  for (const auto& [name, value] :
       {std::pair{"least", floats.least}, {"greatest", floats.greatest}, {"smallest", floats.smallest}}) {
    if (value) json["floats"][name] = value->number();
  }
  return json;
}

Json with_counts(Json json, const Counts& counts) {
  json.update(json_of(counts));
  return json;
}

}  // namespace

void print_json(const Trace& trace, const Explanation& explanation) {
  JsonDocument document(trace, "nodes");
  const std::vector<Node>& nodes = explanation.slice.nodes;
  for (size_t id = 0; id < nodes.size(); ++id) document.add(json_of(document, trace, nodes[id], id));
  Json question = Json::object();
  if (explanation.element) question["element"] = json_of(*explanation.element);
  if (explanation.launch) question["launch"] = *explanation.launch;
  if (explanation.child != 0) question["child"] = explanation.child;
  if (explanation.step) {
    question.update({{"step", *explanation.step},
                     {"block", json_of(explanation.block)},
                     {"thread", json_of(explanation.thread)}});
  }
  document.finish({{"roots", explanation.slice.roots}, {"question", question}});
}

void print_json(const Trace& trace, const std::vector<KernelStats>& kernels) {
  JsonDocument document(trace, "kernels");
  Counts total;
  for (const KernelStats& kernel : kernels) {
    Json json = with_counts(
        {{"kernel", demangle(trace.names[kernel.name].text)}, {"launches", kernel.launches}}, kernel.total);
    for (const auto& [opcode, counts] : kernel.opcodes)
      json["opcodes"].push_back(with_counts({{"opcode", opcode}}, counts));
    for (const LineStats& line : kernel.lines) {
      Json place = document.place(line.program, *line.instruction, line.stack);
      place.erase("column");
      if (place.contains("line")) place.erase("ptx");
      json["lines"].push_back(with_counts({{"location", place}}, line.counts));
    }
    document.add(json);
    total += kernel.total;
  }
  document.finish({{"total", json_of(total)}});
}

}  // namespace ptxemu::trace
