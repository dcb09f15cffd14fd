// An open trace file. Its definitions are in memory; events and steps are read a chunk at a time.
#pragma once

#include <memory>

#include "emulator/record/step_chunks.h"

namespace ptxemu::trace {

class TraceFile final : public Trace {
 public:
  static Result<std::unique_ptr<TraceFile>> open(const std::string& path);

  explicit TraceFile(ChunkReader file) : file_(std::move(file)), reader_(file_, *this) {}

  const std::vector<Chunk>& step_chunks() const { return step_chunks_; }

  Ending ending() const override { return file_.ending(); }
  std::optional<uint64_t> steps() const override;
  size_t pages() const override { return timeline_.size(); }
  Result<std::vector<Event>> page(size_t index) override;

  // The index leads to the chunks that hold the launch, CTAs and steps. No others are read.
  Result<void> read(const LaunchSteps& traced, const Hints& hints, const StepSink& sink) override;
  Result<void> read_back(const LaunchSteps& traced, std::optional<StepId> start,
                         BackwardSearch& search) override;

 private:
  std::span<const Chunk> chunks_with(Range numbers) const;
  void tell_position(const Chunk& chunk) const;

  ChunkReader file_;
  std::vector<Chunk> timeline_;
  std::vector<Chunk> step_chunks_;
  StepChunks reader_;
};

}  // namespace ptxemu::trace
