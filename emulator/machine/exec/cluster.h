#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "emulator/common/cluster_shape.h"
#include "emulator/machine/async/in_flight.h"
#include "emulator/machine/exec/cta.h"
#include "emulator/machine/hangs/retry_watch.h"

namespace ptxemu {

// CTAs that are resident together and can reach each other's shared memory: one, unless the launch asks for
// more. Each runs for as long as it can, and then the next has its turn. A cluster can be set aside while it
// waits for another, and when it has finished, it is used again for the next.
class Cluster {
 public:
  enum class Progress : uint8_t { Finished, Waiting, Faulted };

  explicit Cluster(const LaunchContext& context);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  void detach();
  void attach(const LaunchContext& context);

  void start(uint64_t index, GridOutcome& outcome);
  Progress run();
  void abandon();  // if it is never to finish

  uint64_t index() const { return index_; }
  uint32_t size() const { return ctas_.size(); }
  Cta& cta(uint32_t rank) const { return *ctas_[rank]; }
  bool has_finished() const { return live_ctas_ == 0; }
  bool idle() const { return idle_passes_ != 0; }  // it does nothing but wait for mbarriers
  InFlight& in_flight() { return in_flight_; }

  // barrier.cluster. Warps take part whole.
  void arrive(Warp& warp, const Op* op);
  void wait(Warp& warp);
  void open_if_complete();
  bool uses_barrier() const { return uses_barrier_; }

  // clusterlaunchcontrol.try_cancel: takes a cluster that has not started off the grid, and gives its index.
  std::optional<uint64_t> cancel_another();
  std::function<std::optional<uint64_t>()> take_unstarted;  // the grid's, while it runs this cluster in turns

  bool has_awaited_grids = false;  // some thread has come to griddepcontrol.wait

 private:
  // A bit for each warp of one CTA.
  struct BarrierWarps {
    uint32_t arrived = 0;  // in this phase
    uint32_t cleared = 0;  // in the last one, and has not waited since
    uint32_t waiting = 0;
  };

  Turn run_each_cta();
  bool waits_for_ever();
  void finish(Cta& cta);
  void pass(Warp& warp);

  const LaunchContext* context_;
  std::vector<std::unique_ptr<Cta>> ctas_;  // by rank
  std::array<BarrierWarps, kMaxClusterBlocks> barrier_warps_;
  InFlight in_flight_{*this};
  uint64_t index_ = 0;
  uint32_t live_ctas_ = 0;  // a bit for each
  uint64_t idle_passes_ = 0;
  uint64_t idle_passes_at_news_ = 0;
  RetryWatch retries_;
  bool uses_barrier_ = false;
  uint32_t cancelled_ = 0;
};

template <class Visit>
void for_each_cta(std::span<Cluster* const> clusters, Visit visit) {
  for (const Cluster* cluster : clusters) {
    for (uint32_t rank = 0; rank < cluster->size(); ++rank) visit(cluster->cta(rank));
  }
}

}  // namespace ptxemu
