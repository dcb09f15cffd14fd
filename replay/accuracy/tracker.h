// Listens to a replay, keeps the shadows of all its floats, and has those measured that leave the kernels.
#pragma once

#include <set>

#include "emulator/common/cluster_shape.h"
#include "replay/accuracy/outputs.h"
#include "replay/accuracy/step.h"

namespace ptxemu::accuracy {

class Tracker final : public ListensAs<MemoryListener, LaunchListener, InstructionListener, WriteListener> {
 public:
  // Of the launches from this number on, it follows only a sample of the blocks, once it has taken many
  // steps.
  explicit Tracker(uint64_t first_sampled) : first_sampled_(first_sampled) {}

  // Whether a block has read what one outside the sample wrote. The errors are then too small.
  bool sample_fails() const { return global_.has_read_a_gap(); }
  // Measures what is still in memory, and forgets it. Before a launch that is not replayed, it is an output.
  void hand_over();
  void finish();

  // What reached the host or a library, or else what the kernels left and did not read.
  const std::deque<Tally>& outputs() const {
    return (delivered_.tallies.empty() ? left_ : delivered_).tallies;
  }

  Ledger ledger;
  uint64_t blocks = 0;
  uint64_t blocks_followed = 0;
  std::set<std::string> library_writers;  // operations whose results count as exact

 private:
  struct ClusterShadow {
    uint64_t live_threads = 0;
    ShadowMemory shared;
    std::unordered_map<uint64_t, WarpShadow> warps;
  };
  // Where the last instruction ran.
  struct Position {
    uint64_t cta = UINT64_MAX;
    uint32_t warp = 0;
    uint32_t depth = 0;
    const Routine* routine = nullptr;

    bool operator==(const Position&) const = default;
  };

  void on_allocate(const AllocationRef& allocation) override;
  void on_release(const AllocationRef& allocation) override;
  void on_copy(const Copy& copy, const TransferSide& to, const TransferSide& from) override;
  void on_memset(const Memset& memset, const TransferSide& to) override;
  void on_library_end(const LibraryEvent& event) override;
  void on_launch(const std::shared_ptr<const Launch>& launch) override;
  void on_kernel_transfer(const KernelTransfer& transfer) override;
  Subscription subscribe(const Launch& launch) override;
  bool steps_through(uint64_t cta) override;
  void on_write(uint64_t cta, uint64_t address, uint64_t bytes) override;
  void on_instruction(const InstructionEvent& event) override;
  void on_async_copy(const AsyncCopyEvent& event) override;

  ClusterShadow& cluster_of(uint64_t cta);
  void move_to(const Position& position);
  void leave_behind(const Allocation& allocation);

  const uint64_t first_sampled_;
  uint64_t steps_ = 0;
  uint64_t steps_before_sampling_ = 0;
  bool may_sample_ = false;                         // in this launch
  std::unordered_map<uint64_t, bool> is_followed_;  // by cluster
  ShadowMemory global_;
  std::vector<std::shared_ptr<const Launch>> launches_;
  Outputs delivered_{global_, launches_};
  Outputs left_{global_, launches_};
  std::map<std::pair<bool, uint64_t>, AllocationRef> allocations_;  // a pool after its pieces
  std::unordered_map<const Routine*, CodeFacts> code_;
  std::unordered_map<uint64_t, ClusterShadow> clusters_;
  std::vector<uint64_t> ended_;  // clusters, which may yet have copies to land
  Position position_;
  ClusterShadow* cluster_ = nullptr;
  WarpShadow* warp_ = nullptr;
  FrameShadow* frame_ = nullptr;
};

}  // namespace ptxemu::accuracy
