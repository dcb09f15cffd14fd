

#include "emulator/common/value_text.h"
#include "report/json.h"
#include "report/report.h"
#include "support/text.h"
#include "tools/gpu/diff/print.h"

namespace ptxemu::gpu {
namespace {

constexpr int kJsonVersion = 1;

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::Same ? "same" : verdict == Verdict::Different ? "different" : "not-compared";
}

Json json_of(const ElementDiff& element, ptx::Type type) {
  const auto side = [&](uint64_t bits) {
    return Json{{"bits", hex(bits)}, {"value", value_text(type, bits)}};
  };
  const bool is_float = ptx::is_float(type);
  return {{"index", element.index},
          {"emulator", side(element.emulator)},
          {"device", side(element.device)},
          {is_float ? "ulp" : "difference",
           is_float && element.distance == kInfiniteDistance ? Json() : Json(element.distance)}};
}

Json json_of(const BufferDiff& buffer) {
  Json json = {{"name", buffer.name},           {"address", hex(buffer.address)},
               {"bytes", buffer.bytes},         {"type", ptx::name_of(buffer.type)},
               {"elements", buffer.elements},   {"differing", buffer.differing},
               {"tolerated", buffer.tolerated}, {"first", Json::array()}};
  for (const ElementDiff& element : buffer.first) json["first"].push_back(json_of(element, buffer.type));
  if (buffer.worst) json["worst"] = json_of(*buffer.worst, buffer.type);
  return json;
}

Json json_of(const Divergence& it) {
  Json json = {{"location", json_of(it.place)},
               {"block", json_of(it.block)},
               {"thread", json_of(it.thread)},
               {"operands", json_of(it.operands)},
               {"emulator", json_of(it.emulator)},
               {"device", json_of(it.device)},
               {"every_result_logged", it.every_result_logged},
               {"output_unchanged", it.output_unchanged}};

  if (it.product) json["product"] = json_of(*it.product);
  return json;
}

Json json_of(const LaunchDiff& launch, const SourceReader& sources) {
  Json json = {
      {"launch", launch.number}, {"kernel", demangle(launch.kernel)}, {"result", name_of(launch.verdict)}};
  const auto add = [&](const char* key, const std::string& text) {
    if (!text.empty()) json[key] = text;
  };
  add("device", launch.device);
  add("reason", launch.why_not_compared);
  add("emulator_fault", launch.emulator_fault);
  add("device_fault", launch.device_fault);
  json["buffers"] = Json::array();
  for (const BufferDiff& buffer : launch.buffers) json["buffers"].push_back(json_of(buffer));
  if (const auto& diagnosis = launch.diagnosis) {
    json["cause"] = name_of(diagnosis->cause);
    json["reason"] = diagnosis->reason;
    if (diagnosis->divergence) {
      json["divergence"] = json_of(*diagnosis->divergence);
    } else {
      json["no_divergence"] = diagnosis->why_no_divergence;
    }
    json["findings"] =
        Json::parse(to_json(Report{.findings = diagnosis->findings, .sources = sources}))["findings"];
  }
  return json;
}

}  // namespace

std::string to_json(const Comparison& comparison, const SourceReader& sources) {
  Json json = {{"version", kJsonVersion},
               {"result", name_of(comparison.verdict())},
               {"recorded", comparison.from_recording}};
  if (comparison.tolerance) json["ulp"] = *comparison.tolerance;
  json["launches"] = Json::array();
  for (const LaunchDiff& launch : comparison.launches) json["launches"].push_back(json_of(launch, sources));
  return pretty(json);
}

}  // namespace ptxemu::gpu
