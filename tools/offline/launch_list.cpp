#include "tools/offline/launch_list.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "emulator/common/fault_names.h"
#include "emulator/common/host_stack.h"
#include "report/places.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using capture::Buffer;
using capture::CapturedLaunch;
using Json = nlohmann::ordered_json;

const SourceFrame* line_of(const CapturedLaunch& launch) {
  const HostStack& stack = *launch.config.call->stack;
  return stack.own < stack.frames.size() && stack.frames[stack.own].line != 0 ? &stack.frames[stack.own]
                                                                              : nullptr;
}

bool changed(const Buffer& buffer) {
  return buffer.after != capture::Blob::None && buffer.after != buffer.before;
}

void print_text(const capture::Capture& capture, const CapturedLaunch& launch) {
  const auto size = [](const Dim3& at) { return fmt::format("({},{},{})", at.x, at.y, at.z); };
  std::string text =
      fmt::format("launch {}: {}<<<{}, {}>>>", launch.config.number, bare_name(demangle(launch.kernel)),
                  size(launch.config.grid), size(launch.config.block));
  if (const SourceFrame* frame = line_of(launch))
    text += fmt::format("  at {}:{}", display_path(frame->file), frame->line);
  if (launch.fault) text += fmt::format("  [{}]", name_of(*launch.fault));
  if (!launch.ended) text += "  [did not end]";
  fmt::print("{}\n", printable(text));
  for (const Buffer& buffer : launch.buffers) {
    const Allocation& allocation = capture.allocations()[buffer.allocation];
    fmt::print("  {:#x}  {}{}{}\n", raw(allocation.start), count_of(allocation.bytes, "byte"),
               allocation.name.empty() ? "" : ", " + printable(demangle(allocation.name)),
               changed(buffer) ? ", changed" : "");
  }
}

Json json_of(const capture::Capture& capture, const CapturedLaunch& launch) {
  const auto size = [](const Dim3& at) { return Json{at.x, at.y, at.z}; };
  Json json = {{"launch", launch.config.number},
               {"kernel", demangle(launch.kernel)},
               {"grid_dim", size(launch.config.grid)},
               {"block_dim", size(launch.config.block)},
               {"dynamic_shared_bytes", launch.config.dynamic_shared_bytes},
               {"location", Json::object()},
               {"ended", launch.ended},
               {"buffers", Json::array()}};
  if (const SourceFrame* frame = line_of(launch))
    json["location"] = {{"file", frame->file}, {"line", frame->line}};
  if (launch.fault) json["fault"] = name_of(*launch.fault);
  for (const Buffer& buffer : launch.buffers) {
    const Allocation& allocation = capture.allocations()[buffer.allocation];
    Json entry = {{"address", fmt::format("{:#x}", raw(allocation.start))},
                  {"bytes", allocation.bytes},
                  {"changed", changed(buffer)}};
    if (!allocation.name.empty()) entry["name"] = demangle(allocation.name);
    json["buffers"].push_back(std::move(entry));
  }
  return json;
}

}  // namespace

void print_launches(const ChosenLaunches& chosen, bool json) {
  Json launches = Json::array();
  for (size_t i = 0; i < chosen.indices.size(); ++i) {
    json ? launches.push_back(json_of(chosen.capture, chosen[i])) : print_text(chosen.capture, chosen[i]);
  }
  if (!json) return;
  const Json whole = {{"version", 1},
                      {"ending", chosen.capture.cut_short() ? "cut-short" : "complete"},
                      {"launches", std::move(launches)}};
  fmt::print("{}\n", whole.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace ptxemu
