// The reports for machines: our own JSON, and SARIF 2.1.0. They share a file as the JSON library is slow
// to compile.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "report/json.h"
#include "report/places.h"
#include "report/report.h"
#include "report/source_lines.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using ptxemu::json_of;

constexpr int kJsonVersion = 1;

const char* name_of(Severity severity) { return severity == Severity::Error ? "error" : "warning"; }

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
  if (place.ptx) json["ptx"] = json_of(*place.ptx);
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
  if (!finding.operands.empty()) json["operands"] = json_of(finding.operands);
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

Json sarif_place(const std::string& file, uint32_t line) {
  return {{"artifactLocation", {{"uri", uri_of(file)}}}, {"region", {{"startLine", line}}}};
}

// Compilers count a line's bytes, and SARIF its characters.
uint32_t sarif_column(const SourceFrame& frame, SourceLines& sources) {
  const std::string before = sources.line(frame.file, frame.line).value_or("").substr(0, frame.column - 1);
  return frame.column - std::ranges::count_if(before, [](char c) { return (c & 0xC0) == 0x80; });
}

Json sarif_location(const SourceFrame* frame, SourceLines& sources) {
  Json location = Json::object();
  if (frame == nullptr) return location;
  if (frame->line != 0) {
    Json& physical = location["physicalLocation"] = sarif_place(frame->file, frame->line);
    if (frame->column != 0) physical["region"]["startColumn"] = sarif_column(*frame, sources);
  }
  if (!frame->function.empty()) {
    location["logicalLocations"].push_back(
        {{"fullyQualifiedName", demangle(frame->function)}, {"kind", "function"}});
  }
  return location;
}

// Code scanning services refuse a whole file for one place that is in no file. Without a source line, that
// is the PTX, or else the program.
Json sarif_location(const Place& place, const std::string& program, SourceLines& sources) {
  Json location = sarif_location(own_frame(place), sources);
  if (has_source_line(place)) return location;
  location["physicalLocation"] = place.ptx ? sarif_place(place.ptx->module, std::max(place.ptx->line, 1U))
                                           : sarif_place(program.empty() ? "program" : program, 1);
  return location;
}

Json sarif_result(const Finding& finding, const std::string& program, SourceLines& sources) {
  Json result = {
      {"ruleId", name_of(finding.kind)},
      {"level", name_of(finding.severity)},
      {"message", sarif_text(finding.message + (finding.hint.empty() ? "" : "\nHint: " + finding.hint))},
      {"occurrenceCount", finding.count}};
  result["locations"].push_back(sarif_location(finding.location, program, sources));
  for (size_t i = 0; i < finding.related.size(); ++i) {
    Json location = sarif_location(finding.related[i].place, program, sources);
    location["id"] = i;
    location["message"] = sarif_text(finding.related[i].message);
    result["relatedLocations"].push_back(std::move(location));
  }
  for (const SourceFrame& frame : finding.location.stack) {
    result["stacks"][0]["frames"].push_back({{"location", sarif_location(&frame, sources)}});
  }
  return result;
}

Json sarif_invocation(const RunSummary& summary) {
  Json notifications = Json::array();
  if (!summary.finished)
    notifications.push_back({{"level", "error"}, {"message", sarif_text("the run did not finish")}});
  if (!summary.reached_emulator)
    notifications.push_back({{"level", "warning"}, {"message", sarif_text("nothing reached the emulator")}});
  for (const std::string& note : summary.notes)
    notifications.push_back({{"level", "note"}, {"message", sarif_text(note)}});
  return {{"executionSuccessful", summary.finished},
          {"toolExecutionNotifications", std::move(notifications)}};
}

}  // namespace

std::string to_json(const Report& report) {
  SourceLines sources(report.sources);
  Json findings = Json::array();
  for (const Finding& finding : report.findings) findings.push_back(json_of(finding, sources));
  const RunSummary& run = report.summary;
  Json json = {{"version", kJsonVersion},
               {"findings", std::move(findings)},
               {"suppressed", run.suppressed},
               {"finished", run.finished},
               {"reached_emulator", run.reached_emulator},
               {"checks_off", run.checks_off.names()},
               {"notes", run.notes}};
  if (run.launches) json["launch_count"] = *run.launches;
  if (run.library_calls != 0) json["library_call_count"] = run.library_calls;
  if (!run.dropped_nans.empty()) json["dropped_nans"] = run.dropped_nans;
  if (!run.program.empty()) json["program"] = run.program;
  if (const auto& shard = report.shard) {
    json["shard"] = {{"index", shard->index}, {"count", shard->count}, {"finished", run.finished}};
    if (shard->divides_blocks) json["shard"]["divides_blocks"] = true;
  }
  return pretty(json);
}

std::string to_sarif(const Report& report) {
  Json run;
  Json& driver = run["tool"]["driver"];
  driver = {{"name", "ptxemu"}, {"version", PTXEMU_VERSION}, {"rules", Json::array()}};
  std::set<FindingKind> kinds;
  for (const Finding& finding : report.findings) kinds.insert(finding.kind);
  for (const FindingKind kind : kinds) driver["rules"].push_back({{"id", name_of(kind)}});

  run["invocations"].push_back(sarif_invocation(report.summary));
  run["columnKind"] = "unicodeCodePoints";
  run["results"] = Json::array();
  SourceLines sources(report.sources);
  for (const Finding& finding : report.findings)
    run["results"].push_back(sarif_result(finding, report.summary.program, sources));
  return pretty({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({std::move(run)})}});
}

}  // namespace ptxemu
