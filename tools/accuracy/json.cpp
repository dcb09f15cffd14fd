#include "report/json.h"

#include "support/text.h"
#include "tools/accuracy/printing.h"
#include "tools/accuracy/wording.h"

namespace ptxemu::accuracy {
namespace {

// As strings, since JSON has no infinity, and its readers no more than a double.
Json json_of(const Reading& reading) {
  return {
      {"type", ptx::name_of(reading.type)}, {"value", value_text(reading)}, {"exact", exact_text(reading)}};
}

Json json_of(const Output& output) {
  Json worst = {{"index", output.worst_index}, {"launch", output.worst_launch}};
  worst.update(json_of(output.worst));
  return {
      {"name", output.name},      {"kernel", demangle(output.kernel)}, {"type", ptx::name_of(output.type)},
      {"fate", output.fate},      {"elements", output.elements},       {"non_finite", output.non_finite},
      {"error", output.error},    {"norm_error", output.norm_error},   {"tolerance", output.tolerance},
      {"worst", std::move(worst)}};
}

Json json_of(const Loss& loss, SourceLines& sources) {
  Json location = ptxemu::json_of(loss.place);
  if (const SourceFrame* frame = has_source_line(loss.place) ? own_frame(loss.place) : nullptr) {
    if (const auto line = sources.line(frame->file, frame->line)) location["text"] = *line;
  }
  const auto [kernel, launch, block, thread, child] = thread_of(loss.example);
  Json json = {{"cause", name_of(loss.cause)},
               {"significant", loss.matters()},
               {"location", std::move(location)},
               {"message", message_of(loss)},
               {"hint", hint_for(loss)}};
  if (const auto& effect = loss.effect)
    json.update(
        {{"output", effect->output}, {"error", effect->caused}, {"error_if_exact", effect->if_exact}});
  if (loss.misled != 0) json.update({{"misled", loss.misled}, {"threads", loss.threads}});
  json.update({{"kernel", demangle(kernel)},
               {"launch", launch},
               {"block", ptxemu::json_of(block)},
               {"thread", ptxemu::json_of(thread)},
               {"operands", Json::array()}});
  if (child != 0) json["child"] = child;
  for (const Reading& operand : loss.example.operands) json["operands"].push_back(json_of(operand));
  if (loss.example.result) json["result"] = json_of(*loss.example.result);
  if (loss.origin) json["origin"] = ptxemu::json_of(*loss.origin);
  if (loss.magnifier) json["magnifier"] = ptxemu::json_of(*loss.magnifier);
  return json;
}

}  // namespace

std::string to_json(const Accuracy& accuracy, SourceLines sources) {
  Json json = {{"version", 1},
               {"outputs", Json::array()},
               {"lines", Json::array()},
               {"blocks", accuracy.blocks},
               {"blocks_followed", accuracy.blocks_followed},
               {"unfollowed", Json::array()},
               {"library_operations", accuracy.library_writers}};
  for (const Output& output : accuracy.outputs) json["outputs"].push_back(json_of(output));
  for (const Loss& loss : accuracy.losses) json["lines"].push_back(json_of(loss, sources));
  for (const Place& place : accuracy.unfollowed) json["unfollowed"].push_back(ptxemu::json_of(place));
  return pretty(json);
}

}  // namespace ptxemu::accuracy
