#include "tools/offline/launch_list.h"

#include <fmt/core.h>

#include "emulator/common/host_stack.h"
#include "emulator/common/value_text.h"
#include "report/json.h"
#include "report/places.h"
#include "support/text.h"

namespace ptxemu {
namespace {

using capture::Buffer;
using capture::CapturedLaunch;

const SourceFrame* line_of(const CapturedLaunch& launch) {
  const HostStack& stack = *launch.config.call->stack;
  return stack.own < stack.frames.size() && stack.frames[stack.own].line != 0 ? &stack.frames[stack.own]
                                                                              : nullptr;
}

bool changed(const Buffer& buffer) {
  return buffer.after != capture::Blob::None && buffer.after != buffer.before;
}

void print_text(const capture::Capture& capture, const CapturedLaunch& launch) {
  std::string text = fmt::format("launch {}: {}<<<{}, {}>>>", launch.config.number,
                                 bare_name(demangle(launch.kernel)), launch.config.grid, launch.config.block);
  if (const SourceFrame* frame = line_of(launch))
    text += fmt::format("  at {}:{}", display_path(frame->file), frame->line);
  if (launch.fault) text += fmt::format("  [{}]", name_of(*launch.fault));
  if (!launch.ended) text += "  [did not end]";
  fmt::print("{}\n", printable(text));
  for (const Buffer& buffer : launch.buffers) {
    const Allocation& allocation = capture.allocations()[buffer.allocation];
    std::string names = allocation.name.empty() ? "" : ", " + demangle(allocation.name);
    for (const auto& [name, parameter, array] : launch.config.names) {
      if (array && array->address - raw(allocation.start) < allocation.bytes)
        names += ", " + array->text(name);
    }
    fmt::print("  {:#x}  {}{}{}\n", raw(allocation.start), count_of(allocation.bytes, "byte"),
               printable(names), changed(buffer) ? ", changed" : "");
  }
}

Json json_of(const capture::Capture& capture, const CapturedLaunch& launch) {
  Json json = {{"launch", launch.config.number},
               {"kernel", demangle(launch.kernel)},
               {"grid_dim", json_of(launch.config.grid)},
               {"block_dim", json_of(launch.config.block)},
               {"dynamic_shared_bytes", launch.config.dynamic_shared_bytes},
               {"location", Json::object()},
               {"ended", launch.ended},
               {"buffers", Json::array()}};
  if (const SourceFrame* frame = line_of(launch))
    json["location"] = {{"file", frame->file}, {"line", frame->line}};
  if (launch.fault) json["fault"] = name_of(*launch.fault);
  for (const Buffer& buffer : launch.buffers) {
    const Allocation& allocation = capture.allocations()[buffer.allocation];
    Json entry = {
        {"address", hex(raw(allocation.start))}, {"bytes", allocation.bytes}, {"changed", changed(buffer)}};
    if (!allocation.name.empty()) entry["name"] = demangle(allocation.name);
    json["buffers"].push_back(std::move(entry));
  }
  for (const auto& [name, parameter, array] : launch.config.names) {
    if (!array) continue;
    json["arrays"].push_back({{"name", name},
                              {"address", hex(array->address)},
                              {"dtype", array->dtype},
                              {"element_bytes", array->element_bytes},
                              {"shape", array->shape},
                              {"strides", array->strides}});
  }
  return json;
}

}  // namespace

void print_launches(const ChosenLaunches& chosen, bool json) {
  Json launches = Json::array();
  for (const CapturedLaunch* launch : chosen.launches)
    json ? launches.push_back(json_of(chosen.capture, *launch)) : print_text(chosen.capture, *launch);
  if (!json) return;
  const Json whole = {{"version", 1},
                      {"ending", chosen.capture.cut_short() ? "cut-short" : "complete"},
                      {"launches", std::move(launches)}};
  fmt::print("{}", pretty(whole));
}

}  // namespace ptxemu
