#include "replay/debug/inferior.h"

#include <cstring>

#include "emulator/record/transcriber.h"
#include "support/bits.h"
#include "support/command_error.h"

namespace ptxemu::debug {
namespace {

EmulatorOptions without_poison(const capture::Capture& capture) {
  EmulatorOptions options = must(capture::options_of(capture));
  options.threads = 1;
  options.track_unwritten = options.track_non_finite = false;
  return options;
}

}  // namespace

uint64_t Moment::source(size_t index, unsigned lane) const {
  if (event != nullptr) return event->sources[index][lane];
  const Value& value = info().sources[index];
  return warp.read(value, lane) & low_bits(std::clamp(ptx::bits_of(value.type), 1U, 64U));
}

Inferior::Inferior(const capture::Capture& capture)
    : capture_(capture), replayer_(capture, without_poison(capture), {this}) {}

void Inferior::rewind_to(size_t launch, const std::optional<BlockId>& block) {
  abandon();
  const bool can_undo =
      launch == index_ && independent_ && block && latest_cta_ && *latest_cta_ <= block->cta;
  ended_ = false;
  if (can_undo) {
    undo();
    first_cta_ = *latest_cta_;
    return;
  }
  index_ = SIZE_MAX;
  written_ = {};
  undo_.clear();
  const capture::CapturedLaunch& captured = capture_.launches()[launch];
  kernel_ = must(replayer_.prepare(captured));
  const LaunchConfig& config = captured.config;
  independent_ = !kernel_->program->order_matters && !config.cooperative && config.schedule_seed == 0 &&
                 config.cluster.value_or(Dim3{}).count() == 1;
  index_ = launch;
  first_cta_ = 0;
  latest_cta_.reset();
}

Inferior::StopReason Inferior::play(const StopCondition& condition) {
  if (ended_) return StopReason::End;
  condition_ = &condition;
  if (thread_.joinable()) {
    resumed_.release();
  } else {
    thread_ = std::thread([this] { run(); });
  }
  paused_.acquire();
  if (reason_ != StopReason::End) return reason_;
  thread_.join();
  ended_ = true;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  return StopReason::End;
}

void Inferior::run() {
  try {
    must(replayer_.run(capture_.launches()[index_], {.resumes_at = first_cta_}));
  } catch (...) {
    failure_ = std::current_exception();
  }
  moment_ = nullptr;
  blocks_.clear();
  reason_ = StopReason::End;
  paused_.release();
}

void Inferior::pause(StopReason reason) {
  reason_ = reason;
  paused_.release();
  resumed_.acquire();
  if (abandoning_) launch_->cancel();
}

void Inferior::abandon() {
  if (!thread_.joinable()) return;
  abandoning_ = true;
  resumed_.release();
  paused_.acquire();
  thread_.join();
  abandoning_ = false;
}

void Inferior::on_launch(const std::shared_ptr<const Launch>& launch) {
  launch_ = launch;
  blocks_.clear();
}

bool Inferior::steps_through(uint64_t cta) {
  if (abandoning_) return false;
  std::erase_if(blocks_, [](const auto& entry) {
    const Cta* known = entry.second.cta;
    return known != nullptr && (known->index() != entry.first || known->live_warps() == 0);
  });
  latest_cta_ = cta;
  undo_.clear();
  undo_bytes_.clear();
  // Blocks that are resident together are followed together, since the user may turn to any of them.
  const LaunchConfig& config = launch_->config;
  const bool together = config.cooperative || config.cluster.value_or(Dim3{}).count() > 1;
  if (!together && !condition_->follows(*launch_, {config.child, cta})) return false;
  blocks_[cta] = {};
  return true;
}

void Inferior::on_write(uint64_t cta, uint64_t address, uint64_t bytes) {
  if (independent_) keep_for_undo(address, bytes);
  if (abandoning_ || !condition_->traps_write(address, bytes) || blocks_.contains(cta)) return;
  writer_ = {launch_->config.child, cta};
  pause(StopReason::Write);
}

void Inferior::keep_for_undo(uint64_t address, uint64_t bytes) {
  if (!written_ || !written_.allocation->contains(DeviceAddress{address}))
    written_ = replayer_.memory().map_whole(address);
  if (!written_) return;
  const uint64_t offset = address - raw(written_.allocation->start);
  std::byte* at = written_.storage->data() + offset;
  undo_.push_back({at, std::min(bytes, written_.allocation->bytes - offset)});
  undo_bytes_.insert(undo_bytes_.end(), at, at + undo_.back().bytes);
}

void Inferior::undo() {
  for (; !undo_.empty(); undo_.pop_back()) {
    const auto [at, bytes] = undo_.back();
    std::memcpy(at, undo_bytes_.data() + undo_bytes_.size() - bytes, bytes);
    undo_bytes_.resize(undo_bytes_.size() - bytes);
  }
}

void Inferior::before_instruction(Warp& warp, const Op& op) {
  Block& block = blocks_.at(warp.cta().index());
  block.cta = &warp.cta();
  block.warp = &warp;
  block.frame = &warp.frame();
  block.history.arrive(warp, op);
  offer(block, warp.cta().index(), nullptr);
}

void Inferior::on_instruction(const InstructionEvent& event) {
  Block& block = blocks_.at(event.cta);
  block.history.execute(event);
  offer(block, event.cta, &event);
}

void Inferior::on_async_copy(const AsyncCopyEvent& event) {
  const auto block = blocks_.find(event.cta);
  if (block != blocks_.end() && trace::is_step(event)) block->second.history.count_landing();
}

void Inferior::offer(const Block& block, uint64_t cta, const InstructionEvent* event) {
  const Position position{
      index_, {launch_->config.child, cta}, block.history.steps().size() - 1, event != nullptr};
  const Moment moment{position, *launch_, *block.warp, *block.frame, block.history, event};
  if (abandoning_ || !condition_->stops_at(moment)) return;
  moment_ = &moment;
  pause(StopReason::Stop);
  moment_ = nullptr;
}

}  // namespace ptxemu::debug
