#include "replay/query/reverse_reader.h"

#include <algorithm>

namespace ptxemu::trace {
namespace {

// In steps traced: some seconds' work. Beyond it, a slice goes on only towards the birth of a NaN.
constexpr uint64_t kBudgetForLaunch = 4'000'000;
constexpr uint64_t kBudgetInAll = 40'000'000;
constexpr uint64_t kBatchGrowth = 4;
constexpr uint64_t kLargestBatch = 4096;

class ReverseReader {
 public:
  ReverseReader(const Definitions& definitions, ReplayTracer& tracer, const Rerun& rerun,
                const Launch& launch, BackwardSearch& search)
      : definitions_(definitions),
        tracer_(tracer),
        rerun_(rerun),
        launch_(launch),
        search_(search),
        unread_(rerun.shape().clusters().count()),
        cost_limit_(std::min(tracer.cost() + kBudgetForLaunch, kBudgetInAll)) {}

  Result<void> run(std::optional<StepId> start) {
    const std::optional<uint64_t> first = start ? start->cta : search_.shared_owner();
    if (!first && uses(false).empty()) return {};
    if (rerun_.coupled) {
      if (auto profiled = profile(); !profiled) return profiled;
      if (profile_->interleaved)
        return first || !profile_->writers->clusters().empty() ? read(nullptr, start) : Result<void>();
    }
    if (first) {
      const std::set<uint64_t> cluster{rerun_.shape().cluster_of(*first)};
      if (auto done = read(&cluster, start); !done || !rerun_.coupled) return done;
    }
    for (uint64_t size = 1; !uses(false).empty(); size = std::min(size * kBatchGrowth, kLargestBatch)) {
      if (!profile_ || has_new_uses()) {
        if (auto profiled = profile(); !profiled) return profiled;
      }
      const std::set<uint64_t> batch = last_writers(size);
      if (batch.empty()) break;
      if (tracer_.cost() > cost_limit_ && !search_.is_urgent()) return give_up();
      if (auto done = read(&batch, std::nullopt); !done) return done;
    }
    return {};
  }

 private:
  // The live bytes in the allocations that the launch reached, or only in those that it changed. In a family,
  // another launch may have changed them back.
  std::vector<Bytes> uses(bool changed) const {
    std::vector<Bytes> all;
    for (const capture::Buffer& buffer : rerun_.launch.buffers) {
      if (changed && rerun_.member == nullptr && buffer.before == buffer.after) continue;
      const Allocation& allocation = tracer_.capture().allocations()[buffer.allocation];
      std::ranges::copy(search_.global_wants({raw(allocation.start), allocation.bytes}),
                        std::back_inserter(all));
    }
    std::ranges::sort(all);
    return all;
  }

  // A cluster that cannot see the others' writes reads only what was there before the launch.
  bool has_new_uses() const {
    return rerun_.coupled && std::ranges::any_of(uses(true), [&](const Bytes& use) {
             return profile_->writers->find(use) == nullptr;
           });
  }

  Result<void> profile() {
    auto profiled = tracer_.profile(rerun_, uses(false));
    if (!profiled) return profiled.error();
    profile_ = *std::move(profiled);
    return {};
  }

  std::set<uint64_t> last_writers(uint64_t most) const {
    Range span{UINT64_MAX, 0};
    for (const Bytes& use : uses(false)) {
      const WriterSearch::Watched* watched = profile_->writers->find(use);
      if (watched == nullptr || watched->clusters.first >= unread_) continue;
      span = {std::min(span.first, watched->clusters.first),
              std::max(span.last, std::min(watched->clusters.last, unread_ - 1))};
    }
    std::set<uint64_t> batch;
    const std::set<uint64_t>& writers = profile_->writers->clusters();
    auto writer = std::make_reverse_iterator(writers.upper_bound(span.last));
    for (; writer != writers.rend() && *writer >= span.first && batch.size() < most; ++writer)
      batch.insert(*writer);
    return batch;
  }

  Result<void> give_up() const {
    for (const WriterSearch::Watched& watched : profile_->writers->watched()) {
      if (watched.clusters.first < unread_) search_.give_up(watched.bytes);
    }
    return {};
  }

  // It stops between clusters if new bytes have become live, since a cluster outside the batch may have
  // written them.
  Result<void> read(const std::set<uint64_t>* clusters, std::optional<StepId> start) {
    const auto file = keep_in_file(
        [&](const ChunkSink& keep) { return tracer_.trace(rerun_, clusters, clusters != nullptr, keep); });
    if (!file) return file.error();
    StepChunks reader(*file, definitions_);
    std::optional<uint64_t> current;
    for (size_t i = file->chunks().size(); i-- > 0;) {
      const Chunk* chunk = &file->chunks()[i];
      if (start && (chunk->least_cta != start->cta || chunk->first_step > start->number)) continue;
      const uint64_t cluster = rerun_.shape().cluster_of(chunk->least_cta);
      if (clusters != nullptr && current.value_or(cluster) != cluster && has_new_uses()) return {};
      unread_ = *(current = cluster);
      const Range numbers{0, start ? std::exchange(start, std::nullopt)->number : UINT64_MAX};
      if (!search_.seeks_in({chunk->least_cta, chunk->greatest_cta})) continue;
      if (auto done = reader.read_back(*chunk, launch_, numbers, search_); !done) return done;
    }
    if (clusters != nullptr) unread_ = *clusters->begin();
    return {};
  }

  const Definitions& definitions_;
  ReplayTracer& tracer_;
  const Rerun& rerun_;
  const Launch& launch_;
  BackwardSearch& search_;
  uint64_t unread_;  // the clusters before this one
  const uint64_t cost_limit_;
  std::optional<WriteProfile> profile_;
};

}  // namespace

Result<void> read_backwards(const Definitions& definitions, ReplayTracer& tracer, const Rerun& rerun,
                            const Launch& launch, std::optional<StepId> start, BackwardSearch& search) {
  return ReverseReader(definitions, tracer, rerun, launch, search).run(start);
}

}  // namespace ptxemu::trace
