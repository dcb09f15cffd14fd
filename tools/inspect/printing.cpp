#include <fmt/ranges.h>

#include "report/json.h"
#include "support/text.h"
#include "tools/inspect/inspection.h"

namespace ptxemu::inspect {
namespace {

constexpr std::string_view kKindNames[] = {"program", "module", "instruction", "call", "library"};

// An extern "C" kernel's name does not tell its parameters, so PTX's types stand in.
std::string signature_of(const KernelSummary& kernel) {
  std::string signature = demangle(kernel.name);
  if (signature != kernel.name || (kernel.parameters.empty() && !kernel.can_run)) return signature;
  std::vector<std::string> types;
  for (const ParameterSummary& parameter : kernel.parameters) types.push_back(parameter.type);
  return fmt::format("{}({})", kernel.name, fmt::join(types, ", "));
}

std::string module_line(const ModuleSummary& module) {
  std::string line = module.name + ": ";
  if (module.ptx_version.empty()) {
    line += "no PTX that can run";
  } else {
    line +=
        fmt::format("PTX {} for {}, {}", module.ptx_version, module.ptx_target,
                    module.has_line_info ? "with line info" : "without line info (compile with -lineinfo)");
  }
  return module.targets.empty() ? line
                                : fmt::format("{}; built for {}", line, fmt::join(module.targets, ", "));
}

std::string kernel_line(const KernelSummary& kernel) {
  std::string line = "  " + signature_of(kernel);
  if (kernel.location) line += fmt::format("  {}:{}", kernel.location->file, kernel.location->line);
  if (kernel.registers) line += "  " + count_of(*kernel.registers, "register");
  if (kernel.shared_bytes != 0) line += fmt::format("  {} shared", count_of(kernel.shared_bytes, "byte"));
  if (kernel.local_bytes != 0) line += fmt::format("  {} local", count_of(kernel.local_bytes, "byte"));
  return kernel.can_run ? line : line + "  [cannot run]";
}

void add_obstacle_lines(const Obstacle& obstacle, std::vector<std::string>& lines) {
  std::string place;
  if (obstacle.kind == Obstacle::Kind::Module && !obstacle.message.starts_with(obstacle.name))
    place = obstacle.name + ": ";
  if (obstacle.location) place = fmt::format("{}:{}: ", obstacle.location->file, obstacle.location->line);
  lines.push_back("  " + place + obstacle.message);
  if (!obstacle.ptx) return;
  const size_t others = obstacle.kernels.size() - 1;
  lines.push_back(
      fmt::format("    {}:{}: {}", obstacle.ptx->module, obstacle.ptx->line, obstacle.ptx->instruction));
  lines.push_back(fmt::format("    in {}{}", bare_name(demangle(obstacle.kernels.front())),
                              others != 0 ? " and " + count_of(others, "other kernel") : ""));
}

Json json_of(const std::optional<SourceFrame>& place) {
  return place ? Json{{"file", place->file}, {"line", place->line}} : Json();
}

Json json_of(const KernelSummary& kernel, const ModuleSummary& module) {
  Json parameters = Json::array();
  for (const ParameterSummary& parameter : kernel.parameters)
    parameters.push_back(
        {{"type", parameter.type}, {"offset", parameter.offset}, {"bytes", parameter.bytes}});
  return {{"name", kernel.name},
          {"signature", signature_of(kernel)},
          {"module", module.name},
          {"location", json_of(kernel.location)},
          {"parameters", parameters},
          {"shared_bytes", kernel.shared_bytes},
          {"local_bytes", kernel.local_bytes},
          {"registers", kernel.registers ? Json(*kernel.registers) : Json()},
          {"can_run", kernel.can_run}};
}

Json json_of(const Obstacle& obstacle) {
  Json json{{"kind", kKindNames[static_cast<size_t>(obstacle.kind)]},
            {"name", obstacle.name},
            {"message", obstacle.message},
            {"location", json_of(obstacle.location)},
            {"kernels", obstacle.kernels}};
  if (obstacle.ptx) json["ptx"] = ptxemu::json_of(*obstacle.ptx);
  return json;
}

}  // namespace

std::string to_text(const Inspection& inspection) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < inspection.modules.size(); ++i) {
    lines.push_back(module_line(inspection.modules[i]));
    if (!inspection.modules[i].note.empty()) lines.push_back("  note: " + inspection.modules[i].note);
    for (const KernelSummary& kernel : inspection.kernels) {
      if (kernel.module == i) lines.push_back(kernel_line(kernel));
    }
    lines.emplace_back();
  }
  if (!inspection.obstacles.empty()) {
    lines.emplace_back("Cannot run:");
    for (const Obstacle& obstacle : inspection.obstacles) add_obstacle_lines(obstacle, lines);
    lines.emplace_back();
  }
  const size_t obstacles = inspection.obstacles.size();
  lines.push_back(fmt::format(
      "{}: {}; {} that cannot run", inspection.file,
      inspection.modules.empty() ? "no device code" : count_of(inspection.kernels.size(), "kernel"),
      obstacles == 0 ? "nothing" : count_of(obstacles, "thing")));
  std::string text;
  for (const std::string& line : lines) text += printable(line) + "\n";
  return text;
}

std::string to_json(const Inspection& inspection) {
  Json json{{"version", 1},
            {"file", inspection.file},
            {"can_run", inspection.obstacles.empty()},
            {"modules", Json::array()},
            {"kernels", Json::array()},
            {"unsupported", Json::array()}};
  for (const ModuleSummary& module : inspection.modules) {
    const auto if_known = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    json["modules"].push_back({{"name", module.name},
                               {"targets", module.targets},
                               {"ptx_version", if_known(module.ptx_version)},
                               {"ptx_target", if_known(module.ptx_target)},
                               {"line_info", module.has_line_info},
                               {"note", if_known(module.note)}});
  }
  for (const KernelSummary& kernel : inspection.kernels)
    json["kernels"].push_back(json_of(kernel, inspection.modules[kernel.module]));
  for (const Obstacle& obstacle : inspection.obstacles) json["unsupported"].push_back(json_of(obstacle));
  return pretty(json);
}

}  // namespace ptxemu::inspect
