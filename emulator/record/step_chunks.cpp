#include "emulator/record/step_chunks.h"

namespace ptxemu::trace {

bool fits(const StepHead& step, const Launch& launch) {
  return step.program == launch.program && step.cta < launch.grid.count() &&
         uint64_t{step.warp} * kWarpSize < launch.block.count();
}

Result<void> StepChunks::open(const Chunk& chunk) {
  open_ = nullptr;
  marks_.clear();
  if (auto read = file_.read(chunk, contents_); !read) return read;
  if (chunk.steps > chunk.control_bytes) return nonsense(chunk);
  open_ = &chunk;
  decoder_.emplace(chunk, contents_, programs_);
  return {};
}

Result<bool> StepChunks::read(const Chunk& chunk, const Launch& launch, Range numbers,
                              const Trace::StepSink& sink) {
  if (open_ != &chunk || !marks_.empty() || decoder_->next_number() > numbers.first) {
    if (auto opened = open(chunk); !opened) return opened.error();
  }
  while (decoder_->next_number() - chunk.first_step < chunk.steps &&
         decoder_->next_number() <= numbers.last) {
    const Step* step = decoder_->next();
    if (step != nullptr && step->number < numbers.first) continue;
    if (step == nullptr || !fits(*step, launch)) return nonsense(chunk);
    if (!sink(*step)) return false;
  }
  return true;
}

Result<void> StepChunks::read_back(const Chunk& chunk, const Launch& launch, Range numbers,
                                   BackwardSearch& search) {
  if (open_ != &chunk || marks_.empty()) {
    if (auto opened = open(chunk); !opened) return opened;
    while (marks_.size() < chunk.steps) {
      if (decoder_->next(marks_.emplace_back()) != nullptr) continue;
      open_ = nullptr;
      return nonsense(chunk);
    }
  }
  if (marks_.empty() || numbers.last < chunk.first_step) return {};
  for (size_t i = std::min<uint64_t>(marks_.size() - 1, numbers.last - chunk.first_step) + 1; i-- > 0;) {
    const StepDecoder::Mark& mark = marks_[i];
    if (mark.head.number < numbers.first) break;
    if (!fits(mark.head, launch)) return nonsense(chunk);
    if (search.may_want(mark.head)) search.take(*decoder_->again(mark));
  }
  return {};
}

}  // namespace ptxemu::trace
