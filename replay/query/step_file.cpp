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

std::string StepFile::path() const { return fmt::format("/proc/self/fd/{}", fileno(stream_.get())); }

Result<StepFile> StepFile::open() {
  const char* folder = std::getenv("TMPDIR");
  std::string name = fmt::format("{}/ptxemu-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return no_room(std::strerror(errno));
  unlink(name.c_str());
  StepFile steps_file(Stream(fdopen(descriptor, "r+"), std::fclose));
  if (!steps_file.stream_) throw std::bad_alloc();
  if (auto reserved = reserve_file(steps_file.path()); !reserved) return no_room(reserved.error().message);
  auto writer = ChunkWriter::claim(steps_file.path(), UINT64_MAX);
  if (!writer || !*writer) return no_room(writer ? "it is in use" : writer.error().message);
  steps_file.writer_ = *std::move(writer);
  return steps_file;
}

Result<void> StepFile::add(const StepEncoder& steps) {
  const auto written =
      writer_->write(steps.header(), {{steps.control(), kStepLevel}, {steps.lanes(), kStepLevel}});
  if (!written) return no_room(written.error().message);
  if (*written == ChunkWriter::Written::OverLimit) return no_room("it would pass ulimit -f");
  return {};
}

Result<ChunkReader> StepFile::finish() && {
  if (auto finished = writer_->finish(Ending::Complete); !finished) return no_room(finished.error().message);
  return ChunkReader::open(path());
}

}  // namespace ptxemu::trace
