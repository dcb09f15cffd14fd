// Thirty-two threads that run together while they can.
//
// When a branch splits them, each group of lanes becomes a path. One path runs and the others are
// parked. Lowering lays code out so that a join always comes after the branches that lead to it, and
// the path that is furthest behind runs first: so lanes rejoin at the first chance. As on Volta and
// later, a path that waits or spins lets the others go on.
//
// A running path is a chain of handlers, each of which returns the next op. One that returns null has parked
// the path, ended it, or tripped: left its op to the Stepper. An op that needs other lanes parks its path,
// and is run again with a Rendezvous once they have come.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include "emulator/ir/op.h"
#include "emulator/machine/events/listener.h"
#include "emulator/machine/exec/frame.h"
#include "support/bits.h"

namespace ptxemu {

class Accelerator;
class Cta;
class Digest;

// How a turn went. That of several warps is the last of theirs in this list.
enum class Turn : uint8_t {
  Blocked,  // nothing could move
  Stalled,  // it ended at an mbarrier whose phase was not complete
  Worked,
  Slept,  // it polled for a long time
};

// What lanes that waited for each other, at a warp-wide instruction or a reducing barrier, arrived with.
struct Rendezvous {
  Lanes<uint64_t> values{};  // of a warp-wide instruction's first source
  LanePoisons poisons;
  LaneMask lanes;
  Lanes<const Op*> last_seen{};
  uint32_t voters = 0;  // at a reducing barrier
  uint32_t ayes = 0;
};

struct BarrierWait {
  uint32_t barrier = 0;
  uint32_t threads = 0;  // 0: the whole CTA
  bool blocks = true;    // false for bar.arrive
  bool reduces = false;
};

class Warp {
 public:
  enum class Wait : uint8_t { None, Asleep, Members, Barrier, Picked };
  // The mbarrier that a path has just tried in vain.
  struct Stall {
    const Region* region = nullptr;
    uint64_t address = 0;
  };
  struct Path {
    const Op* pc = nullptr;
    Frame* frame = nullptr;
    LaneMask lanes;
    Wait wait = Wait::None;
    LaneMask members;
    BarrierWait barrier;
    std::shared_ptr<const Rendezvous> rendezvous;
    Stall stall;
  };

  Warp(Cta& cta, uint32_t index);

  // ---- For handlers: operands ----

  template <class T>
  T& at(Slot slot) const {
    return *reinterpret_cast<T*>(banks_[static_cast<unsigned>(slot.bank())] + slot.byte_offset());
  }
  // One lane of a value, zero-extended from its cell.
  uint64_t read(Slot slot, Width width, unsigned lane) const;
  void write(Slot slot, Width width, unsigned lane, uint64_t bits) const;
  uint64_t read(const Value& value, unsigned lane) const { return read(value.slot, value.width, lane); }
  void write(const Value& value, unsigned lane, uint64_t bits) const {
    write(value.slot, value.width, lane, bits);
  }
  // All lanes, cut to the width of the value's type.
  [[gnu::always_inline]] void read(const Value& value, Lanes<uint64_t>& __restrict bits) const {
    if (value.width == Width::Predicate) {
      const LaneMask ayes = at<LaneMask>(value.slot);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = spread<uint64_t>(ayes, lane) & 1;
    } else if (value.width == Width::Word) {
      const auto mask = static_cast<uint32_t>(low_bits(ptx::bits_of(value.type)));
      const auto& cells = at<Lanes<uint32_t>>(value.slot);
      for (unsigned lane = 0; lane < kWarpSize; ++lane) bits[lane] = cells[lane] & mask;
    } else {
      bits = at<Lanes<uint64_t>>(value.slot);
    }
  }
  void write(const Value& value, const Lanes<uint64_t>& bits) const;

  LaneMask active() const { return active_; }
  LaneMask live() const { return live_; }
  // The lanes of the op's results that must keep their values.
  LaneMask kept(const Op& op) const { return idle_ & op.preserve; }
  LaneMask guard_passes(const OpInfo& info) const {
    if (!info.guard) return active_;
    const LaneMask guard = at<LaneMask>(info.guard->slot);
    return active_ & (info.guard_negated ? ~guard : guard);
  }
  Window& window(const Op& op) const { return windows_[op.site]; }
  Frame& frame() const { return *frame_; }
  Cta& cta() const { return cta_; }
  AccessLog& log() const { return log_; }
  uint32_t index() const { return index_; }
  uint32_t cta_rank() const { return cta_rank_; }
  Site site(const Op* op) const;
  Site site(const Op* op, const Frame& frame) const;
  Site site_without_moment(const Op* op) const;  // so that asking changes nothing
  Site site_without_launch(const Op* op, const Frame& frame) const;

  // ---- For handlers: control. Each returns what the handler should return. ----

  const Op* go_to(const Op* target) { return target < next_join_ ? target : park(target); }
  // Every so many turns, a loop comes back to `run`, so that none can keep a warp out of its reach.
  const Op* branch(const Op* op, const Op* target) {
    return target > op || --turns_left_ != 0 ? go_to(target) : park(target);
  }
  const Op* diverge(LaneMask taken, const Op* target, const Op* otherwise);
  // Sends some of the active lanes to wait at `target`. The rest, if any, stay active.
  void send(LaneMask lanes, const Op* target);
  const Op* park(const Op* target);
  // Counts a turn of a loop that may be waiting for another thread, and in time lets that thread run.
  const Op* poll(const Op* next);
  // Ends the turn after a wait for an mbarrier that failed, so that others can complete its phase.
  const Op* stall(const Op* op, const Stall& at);
  const Op* enter(const Routine& callee, const Op* call, LaneMask lanes);
  const Op* leave();
  const Op* exit() {
    live_ -= active_;
    frame_->caller == nullptr && !frame_->poison.any() ? void(frame_->lanes -= active_) : leave_all_frames();
    return nullptr;
  }
  const Op* stop(const Op* op, Fault fault, std::string reason = {}, SourceFrame assertion = {});

  // Runs the op's body for some of the active lanes only.
  const Op* run_for(LaneMask lanes, const Op* op);

  // An op that has to wait for other lanes is run again once they have come, and then finds `rendezvous`.
  const Op* wait_for_members(const Op* op, const Lanes<uint32_t>& members);
  const Op* wait_at_barrier(const Op* op, const BarrierWait& wait) {
    new_path(op, frame_, active_, Wait::Barrier).barrier = wait;
    deferred_ = wait.reduces;
    return nullptr;
  }
  const Rendezvous* rendezvous() const { return rendezvous_.get(); }

  // These lanes have come to a __syncwarp, or else to a shuffle or its kin.
  void log_meeting(LaneMask lanes, bool orders_memory) const {
    if (log_.is_on())
      log_.add(orders_memory ? AccessPattern::kWarpBarrier : AccessPattern::kExchange, 0, lanes | ~live_,
               index_);
  }

  // A handler covers the common case. Before it changes anything, it may give up and leave the op to
  // a careful step, which deals with faults and poison.
  const Op* trip(const Op* op) {
    tripped_ = op;
    return nullptr;
  }
  // Whether a careful step is running this op, and so looks after its poison.
  bool supervised() const { return supervised_; }
  // Where a shuffle took each lane's value from.
  Lanes<uint32_t>& source_lanes() { return source_lanes_; }

  // For one handler to pass lanes to another. Both would need a stack frame otherwise.
  template <class C>
  Lanes<C>& handed_on() {
    return std::get<Lanes<C>>(handed_on_);
  }

  // ---- For an Accelerator ----

  std::byte* const* banks() const { return banks_.data(); }
  Window* windows() const { return windows_; }
  // Makes these lanes of the frame the active ones. The rest are the caller's to look after.
  void activate(LaneMask lanes) {
    active_ = lanes;
    idle_ = frame_->lanes - lanes;
    next_join_ = reinterpret_cast<const Op*>(UINTPTR_MAX);
  }
  void drop_paths_in_frame();
  // Of a device's stack, for a few small calls that open no frames. Negative near any other limit on calls.
  int64_t spare_stack_bytes() const;
  bool has_tripped() const { return tripped_ != nullptr; }
  void come_back_at_next_turn() { turns_left_ = 1; }

  // ---- For the CTA ----

  void detach();
  void attach();
  void start();
  // Runs until every lane has exited, waits or has let others go.
  Turn run();
  void pass_barrier(const std::shared_ptr<const Rendezvous>& votes);
  const std::vector<Path>& paths() const { return paths_; }
  bool has_stalled() const;  // some path has just tried an mbarrier in vain
  // Adds where its lanes are and what they hold.
  void add_state(Digest& digest) const;

 private:
  friend class Stepper;

  void add_path(const Op* pc, Frame* frame, LaneMask lanes, Wait wait = Wait::None);
  Path& new_path(const Op* pc, Frame* frame, LaneMask lanes, Wait wait);
  const Op* pick_path();
  const Op* pick_among_paths();
  void run_path(const Op* op);
  void run_fast(const Op* op);
  void run_quantum(const Op* op);
  void complete_rendezvous();
  void arrive_at_barrier();
  Frame& open_frame(const Routine& routine, const Op* call, LaneMask lanes);
  void leave_frame(Frame& frame);
  void leave_all_frames();

  std::array<std::byte*, kBanks> banks_{};
  LaneMask active_;
  LaneMask idle_;                  // the frame's other lanes
  const Op* next_join_ = nullptr;  // the first place ahead at which a path is parked
  Window* windows_;
  const Op* tripped_ = nullptr;
  Frame* frame_ = nullptr;
  bool supervised_ = false;
  bool deferred_ = false;  // the last op has not happened yet, and will be run again
  bool at_barrier_ = false;
  bool turn_is_over_ = false;
  uint32_t turns_left_ = 0;  // of loops
  uint32_t polls_left_ = 0;
  uint32_t polls_ = 0;   // since it last let other CTAs go first
  uint32_t stalls_ = 0;  // in a row
  LaneMask live_;

  Cta& cta_;
  AccessLog& log_;
  Accelerator* accelerator_ = nullptr;
  LaneMask threads_;  // that the CTA has in this warp
  uint32_t index_;
  uint32_t cta_rank_;
  Lockstep best_lockstep_;  // for the shape of its CTA
  const Op* resume_ = nullptr;
  std::vector<Path> paths_;
  std::shared_ptr<const Rendezvous> rendezvous_;
  std::unique_ptr<Rendezvous> arrivals_;  // from lanes that wait for members
  std::vector<std::unique_ptr<Frame>> frames_;
  std::vector<std::vector<Frame*>> spare_frames_;  // by routine
  std::array<Cell, kWarpCells> specials_{};
  Lanes<uint32_t> source_lanes_{};
  std::tuple<Lanes<uint32_t>, Lanes<uint64_t>> handed_on_;
};

inline uint64_t Warp::read(Slot slot, Width width, unsigned lane) const {
  switch (width) {
    case Width::Predicate: return at<LaneMask>(slot).has(lane) ? 1 : 0;
    case Width::Word: return at<Lanes<uint32_t>>(slot)[lane];
    default: return at<Lanes<uint64_t>>(slot)[lane];
  }
}

inline void Warp::write(Slot slot, Width width, unsigned lane, uint64_t bits) const {
  switch (width) {
    case Width::Predicate:
      at<LaneMask>(slot) =
          (at<LaneMask>(slot) - LaneMask::only(lane)) | LaneMask{(bits != 0 ? 1U : 0U) << lane};
      break;
    case Width::Word: at<Lanes<uint32_t>>(slot)[lane] = static_cast<uint32_t>(bits); break;
    default: at<Lanes<uint64_t>>(slot)[lane] = bits;
  }
}

}  // namespace ptxemu
