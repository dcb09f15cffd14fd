#include "emulator/query/retracer.h"

#include <algorithm>

namespace ptxemu::trace {
namespace {

// To start a run costs about as much as to trace so many steps, and to run a CTA unfollowed so many.
constexpr uint64_t kEffortOfRun = 100'000;
constexpr uint64_t kEffortOfCta = 100;
constexpr uint64_t kLeastShareForOneRun = 32;  // fewer than one cluster in so many run one by one

}  // namespace

const Survey::Watched* Survey::find(const Bytes& bytes) const {
  const auto after = std::ranges::upper_bound(watched, bytes.address, {},
                                              [](const Watched& it) { return it.bytes.address; });
  return after != watched.begin() && bytes.end() <= std::prev(after)->bytes.end() ? &*std::prev(after)
                                                                                  : nullptr;
}

Result<void> Retracer::run(const capture::ReplayOptions& options) {
  effort_ += kEffortOfRun + (options.only_cta ? 0 : rerun_->launch.config.grid.count() * kEffortOfCta);
  try {
    const auto result = replayer_.run(rerun_->launch, options);
    if (!result) return result.error();
    if (sink_ != nullptr) flush();
  } catch (const Enough&) {
    return {};  // each run starts from stored memory, so one may end anywhere
  }
  return {};
}

// ---- Surveying ----

Result<Survey> Retracer::survey(const Rerun& rerun, const std::vector<Bytes>& watched) {
  Survey found;
  for (const Bytes& bytes : watched) {
    if (Bytes* last = found.watched.empty() ? nullptr : &found.watched.back().bytes;
        last != nullptr && bytes.address < last->end()) {
      last->count = std::max(last->end(), bytes.end()) - last->address;
    } else {
      found.watched.push_back({bytes});
    }
  }
  rerun_ = &rerun;
  survey_ = &found;
  last_writer_ = 0;
  const auto ran = run({.from_stored = true, .in_turns = rerun.coupled});
  survey_ = nullptr;
  if (!ran) return ran.error();
  return found;
}

void Retracer::on_write(uint64_t cta, uint64_t address, uint64_t bytes) {
  const auto cluster = [&] { return rerun_->launch.config.cluster ? rerun_->shape().cluster_of(cta) : cta; };
  if (rerun_->coupled && !in_child_)
    survey_->interleaved |= std::exchange(last_writer_, cluster()) > cluster();
  std::vector<Survey::Watched>& watched = survey_->watched;
  auto hit = std::ranges::upper_bound(watched, address, {},
                                      [](const Survey::Watched& it) { return it.bytes.end(); });
  for (; hit != watched.end() && hit->bytes.address < address + bytes; ++hit) {
    const std::lock_guard lock(mutex_);
    hit->by_child |= in_child_;
    if (in_child_) continue;
    hit->writers = {std::min(hit->writers.first, cluster()), std::max(hit->writers.last, cluster())};
    survey_->writers.insert(cluster());
  }
}

void Retracer::on_suspect_float(uint64_t cta) {
  const std::lock_guard lock(mutex_);
  if (!in_child_) survey_->suspects.insert(rerun_->shape().cluster_of(cta));
}

// ---- Tracing ----

Result<void> Retracer::trace(const Rerun& rerun, const std::set<uint64_t>* clusters, bool in_order,
                             const ChunkSink& sink) {
  if (clusters != nullptr && clusters->empty()) return {};
  rerun_ = &rerun;
  sink_ = &sink;
  clusters_ = clusters;
  in_order_ = in_order;
  stopped_ = false;
  Result<void> ran;
  if (clusters != nullptr && !rerun.coupled &&
      (clusters->size() - 1) * kLeastShareForOneRun < rerun.shape().clusters().count()) {
    for (auto cluster = clusters->begin(); cluster != clusters->end() && ran && !stopped_; ++cluster) {
      ran = run({.only_cta = rerun.shape().cta_at(*cluster, 0), .from_stored = true});
    }
  } else {
    ran = run({.from_stored = true});
  }
  sink_ = nullptr;
  return ran;
}

void Retracer::on_launch(const std::shared_ptr<const ptxemu::Launch>& launch) {
  in_child_ = launch->config.child != 0;
  if (in_child_) return;
  steps_.start(rerun_->program_id, rerun_->program, *launch->program);
  steps_.next_chunk(0);
  counts_.clear();
  cta_ = 0;
}

bool Retracer::follows_cta(uint64_t cta) {
  const ClusterShape shape = rerun_->shape();
  const uint64_t cluster = shape.cluster_of(cta);
  if (in_order_ && shape.rank_of(cta) == 0) {
    turn_to(cta);
    counts_.clear();
    if (clusters_ != nullptr && cluster > *clusters_->rbegin()) throw Enough();
  }
  return clusters_ == nullptr || clusters_->contains(cluster);
}

void Retracer::flush() {
  effort_ += steps_.header().steps;
  stopped_ = steps_.header().steps != 0 && !(*sink_)(steps_);
  if (stopped_) throw Enough();
  steps_.next_chunk(steps_.steps());
}

void Retracer::turn_to(uint64_t cta) {
  if (cta == cta_ && steps_.bytes() < kChunkBytes) return;
  flush();
  counts_[cta_] = steps_.steps();
  cta_ = cta;
  steps_.next_chunk(counts_[cta]);
}

void Retracer::on_instruction(const InstructionEvent& event) {
  turn_to(event.cta);
  steps_.add(event);
}

void Retracer::on_async_copy(const AsyncCopyEvent& event) {
  turn_to(event.cta);
  steps_.add(event);
}

}  // namespace ptxemu::trace
