#include "replay/query/step_file.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

namespace ptxemu::trace {
namespace {

Error no_room(std::string_view reason) {
  return {
      ErrorKind::System,
      {},
      fmt::format("cannot keep steps in a temporary file ({}); set TMPDIR to a folder with room", reason)};
}

}  // namespace

Result<ChunkReader> keep_in_file(const std::function<Result<void>(const ChunkSink&)>& make) {
  const char* folder = std::getenv("TMPDIR");
  std::string name = fmt::format("{}/ptxemu-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return no_room(std::strerror(errno));
  unlink(name.c_str());
  const auto close_file = [](const int* open) { close(*open); };
  const std::unique_ptr<const int, decltype(close_file)> closer(&descriptor, close_file);
  const std::string path = fmt::format("/proc/self/fd/{}", descriptor);
  if (auto reserved = reserve_file(path); !reserved) return no_room(reserved.error().message);
  const auto writer = ChunkWriter::claim(path, UINT64_MAX);
  if (!writer || !*writer) return no_room(writer ? "it is in use" : writer.error().message);

  std::optional<Error> failure;
  const Result<void> made = make([&](const StepEncoder& steps) {
    const auto written =
        (*writer)->write(steps.header(), {{steps.control(), kStepLevel}, {steps.lanes(), kStepLevel}});
    if (!written || *written == ChunkWriter::Written::OverLimit)
      failure = no_room(written ? "it would pass ulimit -f" : written.error().message);
    return !failure;
  });
  if (failure || !made) return failure ? *failure : made.error();
  if (auto finished = (*writer)->finish(Ending::Complete); !finished)
    return no_room(finished.error().message);
  return ChunkReader::open(path);
}

}  // namespace ptxemu::trace
