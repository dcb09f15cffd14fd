#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "emulator/machine/exec/launch_context.h"
#include "emulator/machine/exec/outcome.h"
#include "emulator/machine/exec/schedule.h"
#include "emulator/machine/exec/tensor_memory.h"
#include "emulator/machine/exec/warp.h"
#include "emulator/machine/memory/address_space.h"
#include "emulator/machine/poison/stepper.h"
#include "emulator/machine/survey/surveyor.h"

namespace ptxemu {

class Cluster;
struct AsyncCopy;
struct CopyPiece;

// A block of threads, with its shared memory and barriers.
//
// Its warps take turns on one host thread, each for as long as it can move, so nothing in it needs a lock.
// The order is fixed unless the Schedule has a seed. Incidents go to a GridOutcome, and reach listeners when
// the launch ends. A Cta is costly to make, so start() readies it again for each block that it runs.
class Cta {
 public:
  // Barriers by number: the program's, one for each warpgroup, and the two halves of the cluster's.
  static constexpr uint32_t kBarriers = 16;
  static constexpr uint32_t kClusterArrive = kBarriers + 8;
  static constexpr uint32_t kClusterWait = kClusterArrive + 1;

  Cta(const LaunchContext& context, Cluster& cluster, uint32_t rank);
  Cta(const Cta&) = delete;
  Cta& operator=(const Cta&) = delete;

  // Between launches of one shape: see ClusterPool.
  void detach();
  void attach(const LaunchContext& context);

  void start(uint64_t index, GridOutcome& outcome);
  // Runs until it ends, cannot move, or has a warp that waits for something that another CTA could do.
  Turn run();

  const LaunchContext& context() const { return *context_; }
  uint64_t index() const { return index_; }
  Cluster& cluster() const { return cluster_; }
  uint32_t rank() const { return rank_; }
  std::span<Warp> warps() { return warps_; }
  std::span<const Warp> warps() const { return warps_; }
  uint32_t live_warps() const { return live_warps_; }  // a bit for each
  Schedule& schedule() { return schedule_; }
  GridOutcome& outcome() const { return *outcome_; }
  bool faulted() const { return outcome_->result.fault.has_value(); }
  bool single_stepped() const { return !instruction_listeners_.empty(); }
  const std::vector<InstructionListener*>& instruction_listeners() const { return instruction_listeners_; }
  AddressSpace& memory() { return memory_; }
  const AddressSpace& memory() const { return memory_; }
  TensorMemory& tensor_memory() { return tensor_memory_; }
  Surveyor& surveyor() { return surveyor_; }
  Stepper& stepper() { return stepper_; }
  Cell* specials() { return specials_.data(); }
  Window* windows() { return windows_.data(); }
  void forget_windows();

  // Time passes only when somebody looks, so that it is the same in every run.
  uint64_t next_moment() { return ++moment_; }
  uint64_t advance_clock(uint64_t cycles) { return clock_ += cycles; }

  // Stops the kernel if a device would not survive the access. One that is `excused` is reported only then.
  // Gives the incident if it is a new one.
  BadAccess* report_bad_access(const Warp& warp, const Op& op, unsigned lane, const Access& access,
                               bool excused = false);
  void report_poison(const Warp& warp, const Op& op, unsigned lane, PoisonUse::Kind kind,
                     const Poison& poison, uint64_t address = 0, const Object& object = {});
  void report_store(const AsyncCopy& copy, const CopyPiece& piece, const Poison& poison, uint64_t address);
  void report_arrival(const Site& site, unsigned lane, const Poison& poison, const Object& object = {},
                      uint64_t address = 0);
  bool is_operator() const;  // as its launch is
  void report_misuse(Misuse misuse);
  void notify_occurrence(const AnyIncident& incident, uint32_t warp, unsigned lane) const;

  // Each lane's vote is cast before its warp arrives.
  void vote(uint32_t barrier, LaneMask voters, LaneMask ayes);
  void arrive(Warp& warp, const BarrierWait& wait);

 private:
  struct Barrier {
    uint32_t expected_threads = 0;
    uint32_t arrived_warps = 0;  // a count
    uint32_t waiting = 0;        // a bit for each warp
    uint32_t voters = 0;
    uint32_t ayes = 0;
  };

  void open_if_complete(Barrier& barrier);
  void retire(const Warp& warp);

  const LaunchContext* context_;
  Cluster& cluster_;
  uint32_t rank_;
  AddressSpace memory_;
  Stepper stepper_;
  Surveyor surveyor_{*this};
  Schedule schedule_;
  std::vector<Cell> specials_;
  std::vector<Window> windows_;  // by memory site; the first is for windows that are not remembered
  std::vector<Warp> warps_;
  std::array<Barrier, kClusterArrive> barriers_;
  uint32_t used_barriers_ = 0;  // a bit for each
  std::vector<InstructionListener*> instruction_listeners_;
  GridOutcome* outcome_ = nullptr;
  uint64_t index_ = 0;
  uint32_t live_warps_ = 0;
  uint64_t moment_ = 0;
  uint64_t clock_ = 0;
  TensorMemory tensor_memory_;
};

}  // namespace ptxemu
