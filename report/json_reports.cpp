// The reports for machines: our own JSON, and SARIF 2.1.0. They share a file as the JSON library is slow
// to compile.
#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "report/places.h"
#include "report/report.h"
#include "report/source_lines.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n"; }

const char* name_of(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }

Json json_of(const Dim3& at) { return {at.x, at.y, at.z}; }

Json json_of(const SourceFrame& frame) {
  Json json = Json::object();
  if (frame.line != 0) json = {{"file", frame.file}, {"line", frame.line}};
  if (frame.column != 0) json["column"] = frame.column;
  if (!frame.function.empty()) json["function"] = demangle(frame.function);
  return json;
}

Json json_of(const Place& place, SourceLines& sources) {
  Json json = Json::object();
  if (const SourceFrame* frame = own_frame(place)) {
    json = json_of(*frame);
    if (const auto text = sources.line(frame->file, frame->line)) json["text"] = *text;
  }
  if (const auto& ptx = place.ptx) {
    json["ptx"] = {{"module", ptx->module}, {"line", ptx->line}, {"instruction", ptx->instruction}};
  }
  if (place.call) json["call"] = place.call->api;
  for (const SourceFrame& frame : place.stack) json["stack"].push_back(json_of(frame));
  return json;
}

Json json_of(const Finding& finding, SourceLines& sources) {
  Json json = {{"kind", name_of(finding.kind)},
               {"severity", name_of(finding.severity)},
               {"message", finding.message},
               {"count", finding.count},
               {"location", json_of(finding.location, sources)}};
  if (const auto& thread = finding.thread) {
    json["kernel"] = demangle(thread->kernel);
    json["launch"] = thread->launch;
    if (thread->child != 0) json["child"] = thread->child;
    json["block"] = json_of(thread->block);
    json["thread"] = json_of(thread->thread);
  }
  for (const OperandValue& operand : finding.operands) {
    // A string, since many readers round integers above 2^53.
    json["operands"].push_back({{"name", operand.name},
                                {"type", operand.type},
                                {"bits", fmt::format("{:#x}", operand.bits)},
                                {"value", operand.text}});
  }
  json["related"] = Json::array();
  for (const Related& related : finding.related) {
    Json note = {{"role", related.role}, {"message", related.message}};
    note.update(json_of(related.place, sources));
    json["related"].push_back(std::move(note));
  }
  if (!finding.hint.empty()) json["hint"] = finding.hint;
  return json;
}

// Code scanning services match a relative reference against the repository's files.
std::string uri_of(const std::string& file) {
  const std::string path = display_path(file);
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool plain =
        c < 0x80 && (std::isalnum(c) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos);
    uri += plain ? std::string(1, c) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Json sarif_text(const std::string& text) { return {{"text", text}}; }

Json sarif_location(const SourceFrame* frame) {
  Json location = Json::object();
  if (frame == nullptr) return location;
  if (frame->line != 0) {
    Json& physical = location["physicalLocation"];
    physical["artifactLocation"]["uri"] = uri_of(frame->file);
    physical["region"]["startLine"] = frame->line;
    if (frame->column != 0) physical["region"]["startColumn"] = frame->column;
  }
  if (!frame->function.empty()) {
    location["logicalLocations"].push_back(
        {{"fullyQualifiedName", demangle(frame->function)}, {"kind", "function"}});
  }
  return location;
}

Json sarif_result(const Finding& finding) {
  Json result = {
      {"ruleId", name_of(finding.kind)},
      {"level", name_of(finding.severity)},
      {"message", sarif_text(finding.message + (finding.hint.empty() ? "" : "\nHint: " + finding.hint))},
      {"occurrenceCount", finding.count}};
  if (const SourceFrame* frame = own_frame(finding.location))
    result["locations"].push_back(sarif_location(frame));
  for (size_t i = 0; i < finding.related.size(); ++i) {
    Json location = sarif_location(own_frame(finding.related[i].place));
    location["id"] = i;
    location["message"] = sarif_text(finding.related[i].message);
    result["relatedLocations"].push_back(std::move(location));
  }
  for (const SourceFrame& frame : finding.location.stack) {
    result["stacks"][0]["frames"].push_back({{"location", sarif_location(&frame)}});
  }
  return result;
}

}  // namespace

std::string to_json(const Report& report) {
  SourceLines sources(report.sources);
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding, sources));
  return dump({{"version", kJsonVersion},
               {"findings", std::move(findings)},
               {"suppressed", report.summary.suppressed},
               {"notes", report.summary.notes}});
}

std::string to_sarif(const Report& report) {
  Json run;
  Json& driver = run["tool"]["driver"];
  driver = {{"name", "ptxemu"}, {"version", PTXEMU_VERSION}, {"rules", Json::array()}};
  std::set<FindingKind> kinds;
  for (const Finding& finding : report.findings) kinds.insert(finding.kind);
  for (const FindingKind kind : kinds) driver["rules"].push_back({{"id", name_of(kind)}});

  run["results"] = Json::array();
  for (const Finding& finding : report.findings) run["results"].push_back(sarif_result(finding));
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({std::move(run)})}});
}

}  // namespace ptxemu
