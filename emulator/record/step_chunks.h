// Reads the steps in a file's chunks, in either direction.
#pragma once

#include "emulator/record/chunk_file.h"
#include "emulator/record/trace.h"

namespace ptxemu::trace {

bool fits(const StepHead& step, const Launch& launch);

// The last chunk stays open, since it may hold the steps of many launches.
class StepChunks {
 public:
  StepChunks(const ChunkReader& file, const Definitions& definitions)
      : file_(file), programs_(definitions.programs) {}

  // Both take the chunk's steps that have these numbers. The first returns whether to go on.
  Result<bool> read(const Chunk& chunk, const Launch& launch, Range numbers, const Trace::StepSink& sink);
  Result<void> read_back(const Chunk& chunk, const Launch& launch, Range numbers, BackwardSearch& search);

 private:
  Result<void> open(const Chunk& chunk);
  Error nonsense(const Chunk& chunk) const { return file_.damage(chunk, "a step makes no sense"); }

  const ChunkReader& file_;
  const std::deque<Program>& programs_;
  const Chunk* open_ = nullptr;
  std::string contents_;
  std::optional<StepDecoder> decoder_;
  std::vector<StepDecoder::Mark> marks_;  // once the open chunk has been read backwards
};

}  // namespace ptxemu::trace
