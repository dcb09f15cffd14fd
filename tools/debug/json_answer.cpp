#include "tools/debug/json_answer.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include <nlohmann/json.hpp>

#include "support/text.h"
#include "tools/offline/redirected_output.h"

namespace ptxemu::debug {
namespace {

using Json = nlohmann::ordered_json;

std::string output_of(const std::function<void()>& run) {
  const int file = memfd_create("answer", MFD_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot keep a command's output");
  {
    const RedirectedOutput output(file);
    run();
  }
  std::string text(lseek(file, 0, SEEK_END), '\0');
  text.resize(std::max<ssize_t>(0, pread(file, text.data(), text.size(), 0)));
  close(file);
  return text;
}

Json focus_of(Debugger& debugger) {
  const Moment& moment = debugger.timeline.moment();
  const Activation here = debugger.selected_activation();
  const auto coordinates = [](const Dim3& at) { return Json{at.x, at.y, at.z}; };
  Json focus = {{"launch", moment.launch.config.number},
                {"block", coordinates(moment.block())},
                {"thread", coordinates(moment.thread(debugger.timeline.lane()))},
                {"location", {{"file", here.file}, {"line", here.line}, {"function", here.function}}}};
  if (moment.launch.config.child != 0) focus["child"] = moment.launch.config.child;
  return focus;
}

}  // namespace

bool answer_in_json(Debugger& debugger, const std::string& command,
                    const std::function<std::optional<std::string>()>& run) {
  std::optional<std::string> error;
  const std::string output = output_of([&] { error = run(); });
  Json json = {{"version", 1}, {"command", command}, {"output", split_lines(output)}};
  if (error) json["error"] = *error;
  if (debugger.timeline.state() == ReplayTimeline::State::Stopped) json.update(focus_of(debugger));
  fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
  std::fflush(stdout);
  return !error;
}

}  // namespace ptxemu::debug
