// A warp's frames: calls, returns and exits.
#include <fmt/core.h>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu {
namespace {

// The most that a device lets a thread have. Where its frames are not known, only recursion that no stack
// could hold is stopped.
constexpr uint64_t kLargestStackBytes = 512 << 10;
constexpr uint32_t kDeepestCall = 8192;
constexpr uint32_t kDeepestCallOfKnownFrames = kLargestStackBytes / 16;

// Moves what is clean and aligned a row at a time. Returns how many bytes that was.
__attribute__((target_clones("avx2", "default"))) uint32_t pass_rows(const LocalRows& from, uint32_t source,
                                                                     const LocalRows& to, uint32_t target,
                                                                     uint32_t bytes, LaneMask lanes) {
  if ((source | target) % kLocalWordBytes != 0) return 0;
  const RowBytes whole(lanes, byte_mask(kLocalWordBytes));
  uint32_t done = 0;
  for (; done + kLocalWordBytes <= bytes; done += kLocalWordBytes) {
    const uint32_t read = (source + done) / kLocalWordBytes;
    const uint32_t written = (target + done) / kLocalWordBytes;
    if (!from.clean(read, whole)) break;
    if (lanes == LaneMask::all()) {
      to.rows[written] = from.rows[read];
    } else {
      to.store(written, from.rows[read], lanes);
    }
    to.mark_clean(written, whole);
  }
  return done;
}

[[gnu::noinline]] void pass_bytes(const Region& source, uint64_t from, const Region& target, uint64_t to,
                                  uint32_t bytes, LaneMask lanes) {
  for (const unsigned lane : lanes) {
    for (uint32_t i = 0; i < bytes; ++i) {
      target.storage->data()[target.offset_of(to + i, lane)] =
          source.storage->data()[source.offset_of(from + i, lane)];
      target.set_poison(to + i, lane, 1, source.poison_at(from + i, lane, 1));
    }
  }
}

void pass(const Frame& from, std::span<const ParameterSpan> sources, const Frame& to,
          std::span<const ParameterSpan> targets, LaneMask lanes, Cta& cta) {
  for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
    const uint32_t bytes = std::min(sources[i].bytes, targets[i].bytes);
    const uint64_t source = from.parameters().object.start + sources[i].offset;
    const uint64_t target = to.parameters().object.start + targets[i].offset;
    if (cta.single_stepped()) cta.stepper().provenance().passings.push_back({target, source, bytes});
    const uint32_t done =
        pass_rows(from.rows.front(), sources[i].offset, to.rows.front(), targets[i].offset, bytes, lanes);
    if (done != bytes)
      pass_bytes(from.parameters(), source + done, to.parameters(), target + done, bytes - done, lanes);
  }
}

}  // namespace

Frame& Warp::open_frame(const Routine& routine, const Op* call, LaneMask lanes) {
  const PoisonPolicy& policy = cta_.context().policy;
  std::vector<Frame*>& spares = spare_frames_[routine.index];
  if (spares.empty()) spares.push_back(frames_.emplace_back(std::make_unique<Frame>(routine, policy)).get());
  Frame& frame = *spares.back();
  spares.pop_back();
  frame.open(frame_, call, lanes, policy);
  return frame;
}

void Warp::leave_frame(Frame& frame) {
  frame.poison.clear(active_);
  frame.lanes -= active_;
  if (frame.caller != nullptr && !frame.lanes) spare_frames_[frame.routine.index].push_back(&frame);
}

int64_t Warp::spare_stack_bytes() const {
  if (frame_->depth >= kDeepestCall / 2 || frame_->stack_bytes >= kLargestStackBytes / 2) return -1;
  const LaunchContext& context = cta_.context();
  return context.frame_bytes.empty()
             ? INT64_MAX
             : static_cast<int64_t>(context.stack_room) - frame_->device_stack.most_used;
}

const Op* Warp::enter(const Routine& callee, const Op* call, LaneMask lanes) {
  const bool has_limit = !cta_.context().frame_bytes.empty();
  if (frame_->depth == (has_limit ? kDeepestCallOfKnownFrames : kDeepestCall) ||
      frame_->stack_bytes + callee.frame.bytes > kLargestStackBytes ||
      frame_->end + kFrameAlignment + callee.frame.address_span > kKernelArgumentsStart) {
    return stop(call, Fault::StackOverflow,
                fmt::format("the stack overflows at a depth of {} calls", frame_->depth + 1));
  }
  Frame& frame = open_frame(callee, call, lanes);
  if (has_limit && !push_frame(*this, frame)) return nullptr;
  pass(*frame_, call->info->call.parameters, frame, callee.signature.parameters, lanes, cta_);
  add_path(callee.ops.data(), &frame, lanes);
  return nullptr;
}

const Op* Warp::leave() {
  if (frame_->device_stack.overhanging && !check_overhang(*this, *frame_)) return nullptr;
  pass(*frame_, frame_->routine.signature.results, *frame_->caller, frame_->call->info->call.results, active_,
       cta_);
  add_path(frame_->call + 1, frame_->caller, active_);
  leave_frame(*frame_);
  return nullptr;
}

void Warp::leave_all_frames() {
  for (Frame* frame = frame_; frame != nullptr && check_overhang(*this, *frame); frame = frame->caller)
    leave_frame(*frame);
}

}  // namespace ptxemu
