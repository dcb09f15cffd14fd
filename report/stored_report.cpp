#include "report/stored_report.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/files.h"

namespace ptxemu {
namespace {

using StoredJson = nlohmann::json;

constexpr uint64_t kMostBytes = uint64_t{1} << 30;
constexpr uint64_t kMostSourceLines = 1 << 22;

const StoredJson& list_at(const StoredJson& object, const char* key) {
  static const StoredJson none = StoredJson::array();
  return object.contains(key) ? object[key] : none;
}

Dim3 dimensions_of(const StoredJson& json) { return {json.at(0), json.at(1), json.at(2)}; }

SourceFrame frame_of(const StoredJson& json) {
  return {json.value("function", ""), json.value("file", ""), json.value("line", 0U),
          json.value("column", 0U)};
}

Place place_of(const StoredJson& json, StoredReport& report) {
  Place place;
  for (const StoredJson& frame : list_at(json, "stack")) place.stack.push_back(frame_of(frame));
  if (json.contains("ptx")) {
    const StoredJson& ptx = json["ptx"];
    place.ptx = PtxPlace{ptx.at("module"), ptx.at("line"), ptx.at("instruction")};
  }
  if (json.contains("call")) place.call = std::make_shared<HostCall>(HostCall{.api = json["call"]});
  if (const SourceFrame own = frame_of(json); json.contains("text"))
    report.excerpts[own.file][own.line] = json["text"];
  return place;
}

Finding finding_of(const StoredJson& json, StoredReport& report) {
  const std::string kind = json.at("kind");
  if (!finding_kind_named(kind)) throw std::invalid_argument(fmt::format("the kind '{}' is unknown", kind));
  Finding finding{.kind = *finding_kind_named(kind),
                  .severity = json.at("severity") == "warning" ? Severity::Warning : Severity::Error,
                  .message = json.at("message"),
                  .hint = json.value("hint", ""),
                  .location = place_of(json.at("location"), report),
                  .count = json.value("count", uint64_t{1})};
  if (json.contains("kernel")) {
    finding.thread = ThreadName{json["kernel"], json.at("launch"), dimensions_of(json.at("block")),
                                dimensions_of(json.at("thread")), json.value("child", uint64_t{0})};
  }
  for (const StoredJson& operand : list_at(json, "operands")) {
    const uint64_t bits = std::stoull(operand.at("bits").get<std::string>(), nullptr, 16);
    finding.operands.push_back({operand.at("name"), operand.at("type"), bits, operand.at("value")});
  }
  for (const StoredJson& note : list_at(json, "related"))
    finding.related.push_back({note.at("role"), note.value("message", ""), place_of(note, report)});
  return finding;
}

// The first release wrote only `suppressed`.
RunSummary summary_of(const StoredJson& json) {
  RunSummary summary{.program = json.value("program", ""),
                     .launches = std::nullopt,
                     .library_calls = json.value("library_call_count", uint64_t{0}),
                     .reached_emulator = json.value("reached_emulator", true),
                     .suppressed = json.value("suppressed", size_t{0}),
                     .finished = json.value("finished", true)};
  if (json.contains("launch_count")) summary.launches = json["launch_count"].get<uint64_t>();
  for (const StoredJson& name : list_at(json, "checks_off")) {
    if (const auto kind = finding_kind_named(name.get<std::string>())) summary.checks_off.add(*kind);
  }
  for (const StoredJson& note : list_at(json, "notes")) summary.notes.insert(note.get<std::string>());
  for (const StoredJson& line : list_at(json, "dropped_nans"))
    summary.dropped_nans.insert(line.get<std::string>());
  return summary;
}

// To show an excerpt, its file is rebuilt up to that line.
void limit_excerpts(StoredReport& report) {
  uint64_t lines = 0;
  std::erase_if(report.excerpts,
                [&](const auto& file) { return (lines += file.second.rbegin()->first) > kMostSourceLines; });
}

}  // namespace

Result<StoredReport> read_report(const std::string& path) try {
  const auto text = read_file(path, kMostBytes);
  if (!text) return text.error();
  const StoredJson json = StoredJson::parse(*text);
  if (json.at("version") != 1) throw std::invalid_argument("its version is not 1");
  StoredReport report{path};
  for (const StoredJson& finding : json.at("findings"))
    report.findings.push_back(finding_of(finding, report));
  report.summary = summary_of(json);
  limit_excerpts(report);
  if (json.contains("shard")) {
    const StoredJson& shard = json["shard"];
    report.shard = Shard{shard.at("index"), shard.at("count"), shard.value("divides_blocks", false)};
    report.summary.finished &= shard.at("finished").get<bool>();
  }
  return report;
} catch (const std::exception& error) {
  return Error{
      ErrorKind::BadInput, {}, fmt::format("{} is not one of ptxemu's JSON reports: {}", path, error.what())};
}

}  // namespace ptxemu
