// A warp's frames: calls, returns and exits.
#include <fmt/core.h>

#include <cstring>

#include "emulator/machine/exec/cta.h"
#include "emulator/machine/exec/warp.h"

namespace ptxemu {
namespace {

// The most that a device lets a thread have. Where its frames are not known, only recursion that no stack
// could hold is stopped.
constexpr uint64_t kLargestStackBytes = 512 << 10;
constexpr uint32_t kDeepestCall = 8192;
constexpr uint32_t kDeepestCallOfKnownFrames = kLargestStackBytes / 16;

void pass(const Frame& from, std::span<const ParameterSpan> sources, const Frame& to,
          std::span<const ParameterSpan> targets, LaneMask lanes, Cta& cta) {
  const Region& source = from.parameters();
  const Region& target = to.parameters();
  for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
    const uint32_t bytes = std::min(sources[i].bytes, targets[i].bytes);
    if (cta.single_stepped()) {
      cta.stepper().provenance().passings.push_back(
          {target.object.start + targets[i].offset, source.object.start + sources[i].offset, bytes});
    }
    for (const unsigned lane : lanes) {
      const uint64_t read_at = lane * source.lane_stride + sources[i].offset;
      const uint64_t write_at = lane * target.lane_stride + targets[i].offset;
      std::memcpy(target.storage->data() + write_at, source.storage->data() + read_at, bytes);
      if (Shadow* shadow = target.storage->shadow())
        shadow->copy(write_at, *source.storage->shadow(), read_at, bytes);
    }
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

const Op* Warp::enter(const Routine& callee, const Op* call, LaneMask lanes) {
  const bool has_limit = !cta_.context().frame_bytes.empty();
  if (frame_->depth == (has_limit ? kDeepestCallOfKnownFrames : kDeepestCall) ||
      frame_->stack_bytes + callee.frame.bytes > kLargestStackBytes) {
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

const Op* Warp::exit() {
  live_ -= active_;
  if (frame_->caller == nullptr && !frame_->poison.any()) {
    frame_->lanes -= active_;
    return nullptr;
  }
  for (Frame* frame = frame_; frame != nullptr && check_overhang(*this, *frame); frame = frame->caller)
    leave_frame(*frame);
  return nullptr;
}

}  // namespace ptxemu
