// A trace for programs: one JSON document, streamed with an entry on each line.
#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

#include "emulator/machine/value_text.h"
#include "support/text.h"
#include "tools/trace/printer.h"

namespace ptxemu::trace {
namespace {

using Json = nlohmann::ordered_json;

// A string, since many readers round integers above 2^53.
std::string hex(uint64_t bits) { return fmt::format("{:#x}", bits); }

const char* name_of(Ending ending) {
  return ending == Ending::Complete ? "complete" : ending == Ending::Limit ? "limit" : "cut-short";
}

Json json_of(const Dim3& at) { return {at.x, at.y, at.z}; }

Json json_of(LaneMask lanes) {
  Json json = Json::array();
  for (const unsigned lane : lanes) json.push_back(lane);
  return json;
}

Json json_of(const Side& side) {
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
  JsonPrinter(const Trace& trace, std::string_view list) : Printer(trace) {
    std::fputs(fmt::format(R"({{"version":1,"ending":"{}","steps":{},"{}":[)", name_of(trace.file().ending()),
                           trace.steps(), list)
                   .c_str(),
               stdout);
  }

  void print(const Event& event) override {
    Json json = std::visit([&](const auto& what) { return describe(what); }, event.what);
    if (json.is_null()) return;
    json["location"] = place(event.stack, line_of(event.stack));
    if (!event.api.empty()) json["location"]["call"] = event.api;
    emit(json);
  }

  void print(const Visit& visit) override {
    if (launch_ != visit.launch.number) print(visit.event);
    const Step& step = visit.step;
    Json json = {{"event", "step"},
                 {"step", step.number},
                 {"launch", visit.launch.number},
                 {"block", json_of(visit.block())},
                 {"warp", step.warp},
                 {"active", hex(step.active.bits)},
                 {"executed", hex(step.executed.bits)},
                 {"lanes", json_of(visit.lanes)}};
    add_instruction(json, visit, visit.lanes, Shape::Lists);
    emit(json);
  }

  void print(const Match& match) override {
    const Visit& visit = match.visit;
    Json json = {{"born", match.born},
                 {"step", visit.step.number},
                 {"kernel", demangle(kernel_name(visit.launch))},
                 {"launch", visit.launch.number},
                 {"block", json_of(visit.block())},
                 {"thread", json_of(visit.thread(match.lanes.first()))},
                 {"warp", visit.step.warp},
                 {"lanes", json_of(match.lanes)}};
    add_instruction(json, visit, match.lanes, Shape::Scalars);
    emit(json);
  }

  void finish(const std::optional<Tally>& tally) override {
    const std::string counts =
        tally ? fmt::format(R"(,"appearances":{},"births":{})", tally->appearances, tally->births) : "";
    std::puts(fmt::format("\n]{}}}", counts).c_str());
  }

 private:
  // Escaping all but ASCII keeps control characters from a terminal.
  void emit(const Json& json) {
    std::fputs(std::exchange(separator_, ",\n"), stdout);
    std::fputs(json.dump(-1, ' ', true, Json::error_handler_t::replace).c_str(), stdout);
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
  static Json describe(const LaunchEnd& it) {
    if (it.fault.empty()) return {};
    return {{"event", "fault"}, {"launch", it.number}, {"fault", it.fault}};
  }
  Json describe(const Launch& it) {
    launch_ = it.number;
    Json json = {{"event", "launch"},
                 {"launch", it.number},
                 {"kernel", demangle(kernel_name(it))},
                 {"grid_dim", json_of(it.grid)},
                 {"block_dim", json_of(it.block)},
                 {"dynamic_shared_bytes", it.dynamic_shared_bytes},
                 {"arguments", Json::array()},
                 {"traced", it.program.has_value()}};
    if (it.only_block) json["only_block"] = json_of(*it.only_block);
    for (const Variable& parameter : trace_.kernels[it.kernel].parameters) {
      json["arguments"].push_back({{"type", ptx::name_of(parameter.type)},
                                   {"bytes", parameter.bytes},
                                   {"value", argument_text(it, parameter)}});
    }
    return json;
  }

  Json place(Id stack, const Line& line) {
    Json json = Json::object();
    if (line.file != nullptr) json = {{"file", line.file->path}, {"line", line.number}};
    if (const Frame* frame = trace_.own_frame(stack)) {
      if (frame->column != 0) json["column"] = frame->column;
      const auto [name, is_new] = functions_.try_emplace(frame->function);
      if (is_new) name->second = demangle(trace_.names[frame->function].text);
      if (!name->second.empty()) json["function"] = name->second;
    }
    if (const auto text = text_of(line)) json["text"] = *text;
    return json;
  }

  Json place(const Step& step, const Instruction& instruction, Id stack) {
    Json json = place(stack, line_of(stack));
    json["ptx"] = {{"module", trace_.files[trace_.programs[step.program].module].path},
                   {"line", instruction.line},
                   {"instruction", instruction.text}};
    return json;
  }

  void add_instruction(Json& json, const Visit& visit, LaneMask lanes, Shape shape) {
    const Step& step = visit.step;
    const Op& op = *step.op;
    json["location"] = place(step, op.instruction, visit.stack);
    if (op.fused_with) json["fused_with"] = place(step, *op.fused_with, op.fused_with->stack);
    if (op.glue) json["glue"] = true;
    json["operands"] = json_of(op.sources, step.sources, lanes, shape);
    json["results"] = json_of(op.results, step.results, lanes, shape);
    if (!op.access) return;
    json["access"] = {
        {"space", ptx::name_of(op.access->space)},
        {"bytes", op.access->bytes},
        {"address", texts(lanes, shape, [&](unsigned lane) { return hex(step.address(lane)); })}};
  }

  const char* separator_ = "\n";
  std::optional<uint64_t> launch_;
  std::map<Id, std::string> functions_;
};

}  // namespace

std::unique_ptr<Printer> make_json_printer(const Trace& trace, std::string_view list) {
  return std::make_unique<JsonPrinter>(trace, list);
}

}  // namespace ptxemu::trace
