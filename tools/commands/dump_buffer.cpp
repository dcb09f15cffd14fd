// ptxemu dump-buffer CAPTURE LAUNCH INDEX before|after: for the Python package. Writes the bytes of one of
// the buffers that `replay --list` gives.
#include <algorithm>
#include <cstdio>

#include "emulator/capture/capture.h"
#include "tools/command.h"

namespace ptxemu {
namespace {

int dump_buffer(const Words& arguments) {
  if (arguments.size() != 4) throw CommandError("dump-buffer is for ptxemu's Python package to call");
  const auto capture = must(capture::Capture::open(arguments[0]));
  const uint64_t index = std::strtoull(arguments[2].c_str(), nullptr, 10);
  const auto launch =
      std::ranges::find(capture.launches(), arguments[1],
                        [](const capture::CapturedLaunch& it) { return std::to_string(it.config.number); });
  if (launch == capture.launches().end() || index >= launch->buffers.size())
    throw CommandError("{} has no such buffer", arguments[0]);
  const capture::Buffer& buffer = launch->buffers[index];
  const capture::Blob image = arguments[3] == "after" ? buffer.after : buffer.before;
  if (image == capture::Blob::None)
    throw CommandError("launch {} of {} did not end", arguments[1], arguments[0]);
  const std::vector<std::byte> bytes = must(capture.read(buffer.allocation, image));
  std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  return 0;
}

}  // namespace

const Command kDumpBuffer{"dump-buffer", "", dump_buffer};

}  // namespace ptxemu
