#include "replay/query/replay_tracer.h"

namespace ptxemu::trace {
namespace {

// To start a run costs about as much as to trace so many steps, and to run a CTA unfollowed so many.
constexpr uint64_t kCostOfRun = 100'000;
constexpr uint64_t kCostOfCta = 100;
constexpr uint64_t kLeastShareForOneRun = 32;  // fewer than one cluster in so many run one by one

}  // namespace

Result<void> ReplayTracer::run(std::span<const Rerun> reruns, const capture::ReplayOptions& options) {
  cost_ += kCostOfRun + (options.only_cta ? 0 : reruns.front().config.grid.count() * kCostOfCta);
  reruns_ = reruns;
  const auto result = replayer_.run(reruns.front().launch, options);
  return result ? Result<void>() : result.error();
}

// Each run starts from stored memory, so one may end anywhere.
void ReplayTracer::cancel() {
  if (launch_ != nullptr) std::exchange(launch_, nullptr)->cancel();
}

void ReplayTracer::on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) {
  const uint64_t index = reruns_.empty() ? 0 : launch->config.child - reruns_.front().config.child;
  rerun_ = index < reruns_.size() ? &reruns_[index] : nullptr;
  if (rerun_ == nullptr) return;
  launch_ = launch.get();
  steps_.start(rerun_->program_id, rerun_->program, *launch->program);
  steps_.next_chunk(0);
  counts_.clear();
  cta_ = 0;
}

void ReplayTracer::on_launch_end(const ptxemu::Launch& /*launch*/, const LaunchResult& result) {
  if (rerun_ == nullptr) return;
  if (sink_ != nullptr) flush();
  if (rerun_ == &reruns_.back() && result.children_follow) cancel();
}

// ---- Profiling ----

Result<Family> ReplayTracer::family_of(const capture::CapturedLaunch& launch) {
  reruns_ = {};
  family_watcher_.start();
  const auto ran = replayer_.run(launch, {.from_stored = true});
  Family family = family_watcher_.finish();
  if (!ran) return ran.error();
  return family;
}

Result<WriteProfile> ReplayTracer::profile(const Rerun& rerun, const std::vector<Bytes>& watched) {
  std::vector<WriterSearch::Watched> ranges;
  for (const Bytes& bytes : watched) ranges.push_back({bytes});
  WriteProfile found{std::make_unique<WriterSearch>(std::move(ranges))};
  profile_ = &found;
  last_writer_ = 0;
  const auto ran =
      run({&rerun, 1}, {.from_stored = true, .in_turns = rerun.coupled || rerun.config.child != 0});
  profile_ = nullptr;
  if (!ran) return ran.error();
  return found;
}

void ReplayTracer::on_write(uint64_t cta, uint64_t address, uint64_t bytes) {
  profile_->writers->record(rerun_->config, cta, {address, bytes});
  if (!rerun_->coupled) return;
  const uint64_t cluster = rerun_->shape().cluster_of(cta);
  profile_->interleaved |= std::exchange(last_writer_, cluster) > cluster;
}

void ReplayTracer::on_suspect_float(uint64_t cta) {
  const std::lock_guard lock(mutex_);
  profile_->suspects.insert(rerun_->shape().cluster_of(cta));
}

// ---- Tracing ----

Result<void> ReplayTracer::trace(const Rerun& rerun, const std::set<uint64_t>* clusters, bool in_order,
                                 const ChunkSink& sink) {
  if (clusters != nullptr && clusters->empty()) return {};
  sink_ = &sink;
  clusters_ = clusters;
  in_order_ = in_order;
  stopped_ = false;
  Result<void> ran;
  if (clusters != nullptr && !rerun.coupled && rerun.config.child == 0 &&
      (clusters->size() - 1) * kLeastShareForOneRun < rerun.shape().clusters().count()) {
    for (auto cluster = clusters->begin(); cluster != clusters->end() && ran && !stopped_; ++cluster) {
      ran = run({&rerun, 1}, {.only_cta = rerun.shape().cta_at(*cluster, 0), .from_stored = true});
    }
  } else {
    ran = run({&rerun, 1}, {.from_stored = true});
  }
  sink_ = nullptr;
  return ran;
}

Result<void> ReplayTracer::trace_whole(std::span<const Rerun> reruns,
                                       const std::function<bool(uint64_t, const StepEncoder&)>& sink) {
  const ChunkSink with_child = [&](const StepEncoder& steps) { return sink(rerun_->config.child, steps); };
  sink_ = &with_child;
  clusters_ = nullptr;
  in_order_ = false;
  Result<void> ran = run(reruns, {.from_stored = true});
  sink_ = nullptr;
  return ran;
}

bool ReplayTracer::steps_through(uint64_t cta) {
  const ClusterShape shape = rerun_->shape();
  const uint64_t cluster = shape.cluster_of(cta);
  if (in_order_ && shape.rank_of(cta) == 0) {
    turn_to(cta);
    counts_.clear();
    if (clusters_ != nullptr && cluster > *clusters_->rbegin()) cancel();
  }
  return clusters_ == nullptr || clusters_->contains(cluster);
}

void ReplayTracer::flush() {
  if (launch_ == nullptr) return;
  cost_ += steps_.header().steps;
  stopped_ = steps_.header().steps != 0 && !(*sink_)(steps_);
  if (stopped_) cancel();
  steps_.next_chunk(steps_.steps());
}

void ReplayTracer::turn_to(uint64_t cta) {
  if (cta == cta_ && steps_.bytes() < kChunkBytes) return;
  flush();
  counts_[cta_] = steps_.steps();
  cta_ = cta;
  steps_.next_chunk(counts_[cta]);
}

void ReplayTracer::on_instruction(const InstructionEvent& event) {
  turn_to(event.cta);
  steps_.add(event);
}

void ReplayTracer::on_async_copy(const AsyncCopyEvent& event) {
  turn_to(event.cta);
  steps_.add(event);
}

}  // namespace ptxemu::trace
