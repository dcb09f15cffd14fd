// Turns what the machine tells an InstructionListener into the steps of a chunk.
#pragma once

#include "emulator/machine/events/listener.h"
#include "emulator/record/steps.h"

namespace ptxemu::trace {

// Whether a trace numbers this among its steps, as it does every instruction.
bool is_step(const AsyncCopyEvent& event);

class Transcriber : public StepEncoder {
 public:
  // For each launch. Both programs must outlive it.
  void start(Id id, const Program& described, const ptxemu::Program& program);

  void add(const InstructionEvent& event);
  void add(const AsyncCopyEvent& event);

 private:
  uint32_t index_of(const ptxemu::Op& op) const;
  void add_provenance(const Provenance& provenance);

  Id id_ = 0;
  const Program* described_ = nullptr;
  std::vector<std::span<const ptxemu::Op>> routines_;
  std::vector<Move> moves_;  // of the step under way
  Lanes<uint64_t> source_lanes_{};
};

}  // namespace ptxemu::trace
