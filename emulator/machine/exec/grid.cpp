#include "emulator/machine/exec/grid.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>

#include "emulator/common/stall.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/hangs/deadlock.h"
#include "emulator/machine/survey/survey.h"
#include "numerics/float_environment.h"

namespace ptxemu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::microseconds kBriefLaunch{30};
constexpr uint64_t kBatchesPerThread = 64;
constexpr uint64_t kTurnsToStall = 8192;

// The clusters that are to run. A cooperative grid cannot do without any.
struct ClusterRange {
  explicit ClusterRange(const LaunchContext& context) : count(context.shape.clusters().count()) {
    const LaunchConfig& config = context.config();
    if (config.cooperative) return;
    const uint64_t cta = config.only_cta.value_or(config.first_cta);
    first = context.shape.cluster_of(cta);
    count = cta >= config.grid.count() ? 0 : config.only_cta ? 1 : count - first;
    first += context.first_cluster;
    count = std::min(count, context.end_cluster) - context.first_cluster;
  }

  uint64_t first = 0;
  uint64_t count;
};

// How many clusters may be resident at once.
uint64_t room_for(const LaunchContext& context) {
  const LaunchConfig& config = context.config();
  if (!context.program().order_matters && config.schedule_seed == 0) return 1;
  const uint64_t ctas =
      std::min(context.gpu().resident_blocks(), context.gpu().resident_threads() / config.block.count());
  return std::max<uint64_t>(1, ctas / context.shape.ctas());
}

// Runs clusters on one thread. One that waits stays resident. Then the next one starts, if a device would
// have room for it.
class RoundRobin {
 public:
  RoundRobin(const LaunchContext& context, const ClusterRange& range, ClusterPool& pool)
      : context_(context), range_(range), pool_(pool), room_(room_for(context)) {}

  GridOutcome run() {
    const numerics::DefaultFloatEnvironment float_environment;
    // In a shuffled order, a cluster that makes way needs others to make way for.
    const size_t least_admissions = context_.config().schedule_seed != 0 ? 8 : 1;
    while (!outcome_.result.fault && (started_ < range_.count || !waiting_.empty())) {
      // Each pass over those that wait lets in as many again, so that a whole grid gathers in linear time.
      for (size_t admissions = std::max<size_t>(least_admissions, waiting_.size());
           admissions != 0 && can_admit(); --admissions) {
        admit();
      }
      for (Cluster* cluster : std::exchange(waiting_, {})) give_turn(*cluster);
      if (!outcome_.result.fault && heed_interruption(waiting_)) report_interruption(waiting_);
      if (!can_admit() && !waiting_.empty() && !outcome_.result.fault) watch();
    }
    for (const std::unique_ptr<Cluster>& cluster : clusters_) cluster->abandon();
    if (clusters_.size() == 1) pool_.keep(std::move(clusters_.front()), context_);
    return std::move(outcome_);
  }

 private:
  bool can_admit() const {
    return started_ < range_.count && waiting_.size() < (context_.watchdog.interrupted() ? 1 : room_) &&
           !outcome_.result.fault;
  }

  uint64_t take_next() {
    return range_.first + starting_order(context_.config().schedule_seed, started_++, range_.count, room_);
  }

  void admit() {
    if (spare_.empty()) spare_.push_back(clusters_.emplace_back(pool_.take(context_)).get());
    Cluster& cluster = *spare_.back();
    spare_.pop_back();
    cluster.start(take_next(), outcome_);
    cluster.take_unstarted = [this] {
      return started_ < range_.count ? std::optional(take_next()) : std::nullopt;
    };
    give_turn(cluster);
  }

  void give_turn(Cluster& cluster) {
    if (outcome_.result.fault) return;
    const bool has_finished = cluster.run() == Cluster::Progress::Finished;
    (has_finished ? spare_ : waiting_).push_back(&cluster);
    if (has_finished) idle_turns_ = 0;
  }

  void watch() {
    const SpinWatch::Verdict verdict = spin_watch_.look(waiting_);
    if (verdict == SpinWatch::Verdict::Stuck) return report_deadlock(waiting_);
    // A loop with a limit on its polls or its time never looks the same twice.
    const uint64_t threads = waiting_.size() * context_.shape.ctas() * context_.config().block.count();
    idle_turns_ += std::clamp<uint64_t>(threads / kWarpSize, 1, kTurnsToStall / 32);
    if (verdict == SpinWatch::Verdict::StuckUnlessHelped) idle_turns_ = kTurnsToStall;
    if (idle_turns_ < kTurnsToStall) return;
    // Once other work has run, this launch can no longer be undone.
    if (context_.survey != nullptr) {
      context_.survey->give_up();
      outcome_.result.fault = Fault::Deadlock;
      return;
    }
    if (StallHandler::call()) return;
    if (verdict == SpinWatch::Verdict::StuckUnlessHelped) report_deadlock(waiting_);
  }

  const LaunchContext& context_;
  const ClusterRange range_;
  ClusterPool& pool_;
  const uint64_t room_;
  GridOutcome outcome_;
  std::vector<std::unique_ptr<Cluster>> clusters_;
  std::vector<Cluster*> waiting_;
  std::vector<Cluster*> spare_;
  uint64_t started_ = 0;
  uint64_t idle_turns_ = 0;  // that warps have had since a cluster last finished
  SpinWatch spin_watch_;
};

// Nothing that it polls is in global memory, or it would be taking turns.
void run_to_end(Cluster& cluster) {
  SpinWatch watch;
  const std::array alone{&cluster};
  while (cluster.run() == Cluster::Progress::Waiting) {
    if (heed_interruption(alone)) return report_interruption(alone);
    if (watch.look(alone) != SpinWatch::Verdict::Moving) return report_deadlock(alone);
  }
}

std::unique_ptr<Cluster> take_cluster(const LaunchContext& context, ClusterPool& pool, OrderedSums* sums) {
  std::unique_ptr<Cluster> cluster = pool.take(context);
  for (uint32_t rank = 0; rank < cluster->size(); ++rank) cluster->cta(rank).memory().sums = sums;
  return cluster;
}

GridOutcome run_in_parallel(const LaunchContext& context, const ClusterRange& range, WorkerPool& workers,
                            ClusterPool& pool) {
  const uint64_t count = range.count;
  const bool atomics_wait = context.program().atomics_come_last && !context.on_one_thread;
  const uint64_t batch =
      atomics_wait ? 1 : std::max<uint64_t>(1, count / (workers.threads() * kBatchesPerThread));
  std::atomic<uint64_t> next = 0;
  std::atomic<uint64_t>& end = context.first_dropped_cluster;
  std::mutex mutex;
  std::map<uint64_t, GridOutcome> outcomes;
  SumOrder order;
  std::vector<std::unique_ptr<Cluster>> used;  // they keep alive the memory that logged sums go to

  const auto work = [&](std::optional<Clock::time_point> until) {
    const numerics::DefaultFloatEnvironment float_environment;
    std::unique_ptr<Cluster> cluster;
    std::optional<OrderedSums> sums;
    if (context.program().order_matters && !context.on_one_thread) sums.emplace(order, atomics_wait);
    for (uint64_t first = 0; (!until || Clock::now() < *until) && (first = next.fetch_add(batch)) < count;) {
      GridOutcome outcome;
      uint64_t index = first;
      if (sums) sums->begin(first / batch);
      for (; index < std::min(first + batch, count) && range.first + index < end && !outcome.result.fault;
           ++index) {
        if (!cluster) cluster = take_cluster(context, pool, sums ? &*sums : nullptr);
        cluster->start(range.first + index, outcome);
        run_to_end(*cluster);
        if (outcome.result.fault) cluster->abandon();
      }
      if (sums) sums->finish();
      if (outcome.empty()) continue;
      const std::lock_guard lock(mutex);
      if (outcome.result.fault) end = std::min<uint64_t>(end, range.first + index);
      outcomes.emplace(first, std::move(outcome));
    }
    const std::lock_guard lock(mutex);
    if (cluster) used.push_back(std::move(cluster));
  };

  // Waking other threads would take longer than a brief launch does, and kernels mostly repeat themselves.
  thread_local std::array<const Program*, 61> brief_kernels;
  const Program*& brief =
      brief_kernels[std::hash<const Program*>()(&context.program()) % brief_kernels.size()];
  const bool has_helpers = !context.on_one_thread;
  const Clock::time_point deadline = has_helpers ? Clock::now() + kBriefLaunch : Clock::time_point{};
  if (has_helpers && brief == &context.program()) work(deadline);
  if (next < count)
    workers.run(std::min<uint64_t>(count - 1, workers.threads()), [&] { work(std::nullopt); });
  if (has_helpers) brief = Clock::now() < deadline ? &context.program() : nullptr;

  GridOutcome whole;
  for (auto& [first, outcome] : outcomes) whole.append(std::move(outcome));
  for (std::unique_ptr<Cluster>& cluster : used) pool.keep(std::move(cluster), context);
  return whole;
}

}  // namespace

uint64_t scouts_for(const LaunchContext& context) {
  constexpr uint64_t kClustersForEachScout = 256;
  constexpr uint64_t kLeastClusters = 8;
  const bool is_watched = context.wants_order || !context.occurrence_listeners.empty() ||
                          !context.write_listeners.empty() || !context.change_listeners.empty() ||
                          !context.instruction_listeners.empty();
  if (is_watched || !context.shape.valid() || context.program().ctas_see_each_other() ||
      context.config().cooperative || context.config().schedule_seed != 0)
    return 0;
  const uint64_t count = ClusterRange(context).count;
  return count < kLeastClusters ? 0 : count / kClustersForEachScout + 1;
}

GridOutcome run_grid(LaunchContext& context, WorkerPool& workers, ClusterPool& pool) {
  if (context.config().grid.count() == 0 || context.config().block.count() == 0) return {};
  if (!context.shape.valid()) {
    GridOutcome refused;
    refused.result = {Fault::Unsupported, "",
                      "ptxemu: a cluster must divide the grid, and have at most 16 blocks\n"};
    return refused;
  }
  const ClusterRange range(context);
  if (range.count == 0) return {};
  const bool in_turns = (context.program().ctas_see_each_other() && !context.program().atomics_come_last) ||
                        context.config().schedule_seed != 0 || context.in_order();
  context.on_one_thread = in_turns || workers.threads() == 1 || range.count == 1;
  return in_turns ? RoundRobin(context, range, pool).run() : run_in_parallel(context, range, workers, pool);
}

}  // namespace ptxemu
