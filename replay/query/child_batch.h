// A child grid can be reached only by running all before it in its family, which may have thousands. So
// neighbours are traced together, in batches that grow until they reach a limit of steps.
#pragma once

#include "emulator/record/step_chunks.h"
#include "replay/query/replay_tracer.h"

namespace ptxemu::trace {

class ChildBatch {
 public:
  enum class Direction : uint8_t { Forwards, Backwards };

  ChildBatch(const Definitions& definitions, ReplayTracer& tracer)
      : definitions_(definitions), tracer_(tracer) {}

  // Makes the launch's steps, with those of the ones that will be read next. False if it is better traced by
  // itself.
  Result<bool> hold(std::span<const Rerun> family, uint64_t child, Direction direction);

  // Of a launch that is held.
  Result<void> read(const Launch& launch, const Trace::StepSink& sink);
  Result<void> read_back(const Launch& launch, std::optional<StepId> start, BackwardSearch& search);

 private:
  std::span<const Rerun> neighbours(std::span<const Rerun> family, uint64_t child, Direction direction) const;
  Result<void> make(std::span<const Rerun> children);
  std::span<const Chunk> chunks_of(const Launch& launch) const;

  const Definitions& definitions_;
  ReplayTracer& tracer_;
  size_t size_ = 0;     // of the next batch
  std::set<Id> heavy_;  // programs of which one launch was too much for a batch

  const Rerun* family_ = nullptr;
  std::map<uint64_t, Range> chunks_;  // by child
  std::optional<ChunkReader> file_;
  std::optional<StepChunks> reader_;
};

}  // namespace ptxemu::trace
