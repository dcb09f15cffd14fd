// Holds steps that were made again in a nameless temporary file, so that they can be read backwards however
// many they are.
#pragma once

#include <cstdio>
#include <memory>

#include "emulator/record/step_chunks.h"

namespace ptxemu::trace {

class StepFile {
 public:
  static Result<StepFile> open();

  Result<void> add(const StepEncoder& steps);
  Result<ChunkReader> finish() &&;

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

  explicit StepFile(Stream stream) : stream_(std::move(stream)) {}
  std::string path() const;

  Stream stream_;
  std::unique_ptr<ChunkWriter> writer_;
};

}  // namespace ptxemu::trace
