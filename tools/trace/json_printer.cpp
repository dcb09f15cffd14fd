// Events, steps and matches for programs.
#include "emulator/common/value_text.h"
#include "tools/trace/json.h"
#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

using trace::json_of;

const char* name_of(Ending ending) {
  return ending == Ending::Complete ? "complete" : ending == Ending::Limit ? "limit" : "cut-short";
}

Json json_of(LaneMask lanes) {
  Json json = Json::array();
  for (const unsigned lane : lanes) json.push_back(lane);
  return json;
}

Json json_of(const Endpoint& side) {
  return {{"memory", side.memory},
          {"address", hex(side.address)},
          {"row_pitch", side.row_pitch},
          {"slice_pitch", side.slice_pitch}};
}

Json json_of(const Extent& extent) {
  return {{"row_bytes", extent.row_bytes}, {"rows", extent.rows}, {"slices", extent.slices}};
}

// A step has a list of values, one for each lane. A match has one thread's alone.
enum class Shape : uint8_t { Lists, Scalars };

Json texts(LaneMask lanes, Shape shape, const std::function<std::string(unsigned)>& text_in) {
  if (shape == Shape::Scalars) return text_in(lanes.first());
  Json json = Json::array();
  for (const unsigned lane : lanes) json.push_back(text_in(lane));
  return json;
}

Json json_of(const std::vector<Operand>& operands, const std::vector<Column>& columns, LaneMask lanes,
             Shape shape) {
  Json json = Json::array();
  for (size_t i = 0; i < operands.size(); ++i) {
    const ptx::Type type = operands[i].type;
    json.push_back({{"name", trace::name_of(operands[i])},
                    {"type", ptx::name_of(type)},
                    {"bits", texts(lanes, shape, [&](unsigned lane) { return hex(columns[i].at(lane)); })},
                    {"value", texts(lanes, shape,
                                    [&](unsigned lane) { return value_text(type, columns[i].at(lane)); })}});
  }
  return json;
}

class JsonPrinter final : public Printer {
 public:
  JsonPrinter(const Trace& trace, std::string_view list) : trace_(trace), document_(trace, list) {}

  void print(const Event& event) override {
    Json json = std::visit([&](const auto& what) { return describe(what); }, event.what);
    if (json.is_null()) return;
    if (event.parent) json["parent"] = *event.parent;
    json["location"] = document_.place(event.stack, event.api);
    document_.add(json);
  }

  void print(const Visit& visit) override {
    if (launch_ != visit.launch.id()) print(visit.event);
    const Step& step = visit.step;
    Json json = {{"event", "step"},
                 {"step", step.number},
                 {"launch", visit.launch.number},
                 {"block", json_of(visit.block())},
                 {"warp", step.warp},
                 {"active", hex(step.active.bits)},
                 {"executed", hex(step.executed.bits)},
                 {"lanes", json_of(visit.lanes)}};
    add_child(json, visit.launch);
    add_instruction(json, visit, visit.lanes, Shape::Lists);
    document_.add(json);
  }

  void print(const Match& match) override {
    const Visit& visit = match.visit;
    Json json = {{"born", match.born}};
    json.update(thread_of(visit, match.lanes.first()));
    json.update({{"warp", visit.step.warp}, {"lanes", json_of(match.lanes)}});
    add_child(json, visit.launch);
    add_instruction(json, visit, match.lanes, Shape::Scalars);
    document_.add(json);
  }

  void print(const ElementAccess& access) override {
    const Visit& visit = access.visit;
    Json json = {{"reads", access.reads}, {"writes", access.writes}, {"element", json_of(access.element)}};
    json.update(thread_of(visit, access.lane));
    json["location"] = document_.place(visit.step.program, visit.step.op->instruction, visit.stack);
    add_child(json, visit.launch);
    if (access.read) json["read"] = json_of(*access.read);
    if (access.written) json["written"] = json_of(*access.written);
    document_.add(json);
  }

  void print(const LibraryMatch& match) override {
    document_.add({{"born", true},
                   {"element", match.output().element_name(match.rank)},
                   {"location", document_.place(match.event.stack, match.event.api)}});
  }

  void print(const CallAccess& access) override {
    document_.add({{"reads", access.reads},
                   {"writes", access.writes},
                   {"location", document_.place(access.event.stack, access.event.api)}});
  }

  void finish() override { document_.finish(); }
  void finish(const Tally& tally) override {
    Json json = {{"appearances", tally.appearances}, {"births", tally.births}};
    if (tally.library_births != 0) json["library_births"] = tally.library_births;
    document_.finish(json);
  }
  void finish(const Elements& elements, const AccessTally& tally) override {
    document_.finish({{"address", hex(elements.bytes.address)},
                      {"bytes", elements.bytes.count},
                      {"reads", tally.reads},
                      {"writes", tally.writes}});
  }

 private:
  Json thread_of(const Visit& visit, unsigned lane) const {
    return {{"step", visit.step.number},
            {"kernel", demangle(trace_.kernel_name(visit.launch))},
            {"launch", visit.launch.number},
            {"block", json_of(visit.block())},
            {"thread", json_of(visit.thread(lane))}};
  }

  static void add_child(Json& json, const Launch& launch) {
    if (launch.child != 0) json["child"] = launch.child;
  }

  static Json describe(std::monostate) { return {}; }
  static Json describe(const Allocate& it) {
    Json json = {
        {"event", "allocate"}, {"memory", it.memory}, {"address", hex(it.address)}, {"bytes", it.bytes}};
    if (!it.name.empty()) json["name"] = demangle(it.name);
    return json;
  }
  static Json describe(const Free& it) {
    return {{"event", "free"}, {"memory", it.memory}, {"address", hex(it.address)}, {"bytes", it.bytes}};
  }
  static Json describe(const Copy& it) {
    return {{"event", "copy"},
            {"to", json_of(it.to)},
            {"from", json_of(it.from)},
            {"extent", json_of(it.extent)}};
  }
  static Json describe(const Set& it) {
    return {{"event", "set"}, {"to", json_of(it.to)}, {"extent", json_of(it.extent)}, {"value", it.value}};
  }
  static Json describe(const LibraryOperation& it) {
    Json json = {{"event", "library"}, {"computed", it.was_computed}, {"tensors", Json::array()}};
    for (const Tensor& tensor : it.tensors) {
      Json& entry = json["tensors"].emplace_back(Json{{"name", tensor.name},
                                                      {"writes", tensor.role != Tensor::Role::Input},
                                                      {"type", ptx::name_of(tensor.type)},
                                                      {"complex", tensor.parts == 2},
                                                      {"address", hex(tensor.address)},
                                                      {"axes", Json::array()}});
      for (const Axis& axis : tensor.axes)
        entry["axes"].push_back({{"count", axis.count}, {"stride", axis.stride}});
    }
    return json;
  }
  static Json describe(const LaunchEnd& it) {
    if (it.fault.empty()) return {};
    return {{"event", "fault"}, {"launch", it.number}, {"fault", it.fault}};
  }
  Json describe(const Launch& it) {
    launch_ = it.id();
    Json json = {{"event", "launch"},
                 {"launch", it.number},
                 {"kernel", demangle(trace_.kernel_name(it))},
                 {"grid_dim", json_of(it.grid)},
                 {"block_dim", json_of(it.block)},
                 {"dynamic_shared_bytes", it.dynamic_shared_bytes},
                 {"arguments", Json::array()},
                 {"traced", it.program.has_value()}};
    if (it.cluster) json["cluster_dim"] = json_of(*it.cluster);
    add_child(json, it);
    if (it.part != 0) json["part"] = it.part;
    if (it.only_block) json["only_block"] = json_of(*it.only_block);
    for (const Variable& parameter : trace_.kernels[it.kernel].parameters) {
      json["arguments"].push_back({{"type", ptx::name_of(parameter.type)},
                                   {"bytes", parameter.bytes},
                                   {"value", argument_text(it, parameter)}});
    }
    return json;
  }

  void add_instruction(Json& json, const Visit& visit, LaneMask lanes, Shape shape) {
    const Step& step = visit.step;
    const Op& op = *step.op;
    json["location"] = document_.place(step.program, op.instruction, visit.stack);
    if (op.fused_with)
      json["fused_with"] = document_.place(step.program, *op.fused_with, op.fused_with->stack);
    if (op.glue) json["glue"] = true;
    json["operands"] = json_of(op.sources, step.sources, lanes, shape);
    json["results"] = json_of(op.results, step.results, lanes, shape);
    if (!op.extras.empty()) json["extras"] = json_of(op.extras, step.extras, lanes, shape);
    if (step.is_landing()) json["lands"] = true;
    for (const auto& [to, from, bytes, lane] : step.moves) {
      if (step.moved == MoveKind::Pass || !visit.wanted.has(lane)) continue;
      Json& move = json["moves"].emplace_back(Json{{"lane", lane}, {"bytes", bytes}});
      if (from != 0) move["from"] = hex(from);
      if (to != 0) move["to"] = hex(to);
    }
    if (!op.access) return;
    json["access"] = {
        {"space", ptx::name_of(op.access->space)},
        {"bytes", op.access->bytes},
        {"address", texts(lanes, shape, [&](unsigned lane) { return hex(step.address(lane)); })}};
  }

  const Trace& trace_;
  JsonDocument document_;
  std::optional<Launch::Identity> launch_;
};

// Escaping all but ASCII keeps control characters from a terminal.
std::string text_of(const Json& json) { return json.dump(-1, ' ', true, Json::error_handler_t::replace); }

}  // namespace

Json json_of(const Datum& value) {
  return {{"type", ptx::name_of(value.type)}, {"bits", hex(value.bits)}, {"value", to_string(value)}};
}

Json json_of(const Element& element) {
  Json json = {{"name", to_string(element)},
               {"space", ptx::name_of(element.location.space)},
               {"address", hex(element.location.address)}};
  if (element.array.empty()) return json;
  json.update({{"array", element.array},
               {"index", element.index},
               {"indices", {element.indices.first, element.indices.last}}});
  return json;
}

JsonDocument::JsonDocument(const Trace& trace, std::string_view list) : places_(trace) {
  const std::string steps = trace.steps() ? std::to_string(*trace.steps()) : "null";
  std::fputs(
      fmt::format(R"({{"version":1,"ending":"{}","steps":{},"{}":[)", name_of(trace.ending()), steps, list)
          .c_str(),
      stdout);
}

void JsonDocument::add(const Json& entry) {
  std::fputs(std::exchange(separator_, ",\n"), stdout);
  std::fputs(text_of(entry).c_str(), stdout);
}

void JsonDocument::finish(const Json& more_fields) {
  std::fputs(more_fields.empty() ? "\n]" : "\n],", stdout);
  std::puts(text_of(more_fields).substr(1).c_str());
}

Json JsonDocument::place(Id stack, const std::string& call) {
  const Line line = places_.line_of(stack);
  Json json = Json::object();
  if (line.file != nullptr) json = {{"file", line.file->path}, {"line", line.number}};
  if (const Frame* frame = places_.definitions().own_frame(stack)) {
    if (frame->column != 0) json["column"] = frame->column;
    const auto [name, is_new] = functions_.try_emplace(frame->function);
    if (is_new) name->second = demangle(places_.definitions().names[frame->function].text);
    if (!name->second.empty()) json["function"] = name->second;
  }
  if (const auto text = places_.text_of(line)) json["text"] = *text;
  if (!call.empty()) json["call"] = call;
  return json;
}

Json JsonDocument::place(Id program, const Instruction& instruction, Id stack) {
  const Definitions& definitions = places_.definitions();
  Json json = place(stack);
  json["ptx"] = {{"module", definitions.files[definitions.programs[program].module].path},
                 {"line", instruction.line},
                 {"instruction", instruction.text}};
  return json;
}

std::unique_ptr<Printer> make_json_printer(const Trace& trace, std::string_view list) {
  return std::make_unique<JsonPrinter>(trace, list);
}

}  // namespace ptxemu::trace
