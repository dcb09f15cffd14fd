#include "replay/query/rewind.h"

#include <algorithm>

#include "replay/query/spool.h"

namespace ptxemu::trace {
namespace {

// In steps traced: some seconds' work. Beyond it, a slice goes on only towards the birth of a NaN.
constexpr uint64_t kEffortForLaunch = 4'000'000;
constexpr uint64_t kEffortInAll = 40'000'000;
constexpr uint64_t kBatchGrowth = 4;
constexpr uint64_t kLargestBatch = 4096;

class Rewind {
 public:
  Rewind(const Definitions& definitions, Retracer& retracer, const Rerun& rerun, const Launch& launch,
         Seeker& seeker)
      : definitions_(definitions),
        retracer_(retracer),
        rerun_(rerun),
        launch_(launch),
        seeker_(seeker),
        unread_(rerun.shape().clusters().count()),
        most_effort_(std::min(retracer.effort() + kEffortForLaunch, kEffortInAll)) {}

  Result<void> run(std::optional<StepId> start) {
    const std::optional<uint64_t> first = start ? start->cta : seeker_.shared_owner();
    if (!first && wants(false).empty()) return {};
    if (rerun_.coupled) {
      if (auto surveyed = survey(); !surveyed) return surveyed;
      if (survey_->interleaved)
        return first || !survey_->writers.empty() ? read(nullptr, start) : Result<void>();
    }
    if (first) {
      const std::set<uint64_t> cluster{rerun_.shape().cluster_of(*first)};
      if (auto done = read(&cluster, start); !done || !rerun_.coupled) return done;
    }
    for (uint64_t size = 1; !wants(false).empty(); size = std::min(size * kBatchGrowth, kLargestBatch)) {
      if (!survey_ || has_new_wants()) {
        if (auto surveyed = survey(); !surveyed) return surveyed;
      }
      const std::set<uint64_t> batch = last_writers(size);
      if (batch.empty()) break;
      if (retracer_.effort() > most_effort_ && !seeker_.is_urgent()) return give_up();
      if (auto done = read(&batch, std::nullopt); !done) return done;
    }
    return {};
  }

 private:
  // Those in the allocations that the launch reached, or only in those that it changed. Another of its
  // family may have changed them back.
  std::vector<Bytes> wants(bool changed) const {
    std::vector<Bytes> all;
    for (const capture::Buffer& buffer : rerun_.launch.buffers) {
      if (changed && rerun_.member == nullptr && buffer.before == buffer.after) continue;
      const Allocation& allocation = retracer_.capture().allocations()[buffer.allocation];
      std::ranges::copy(seeker_.global_wants({raw(allocation.start), allocation.bytes}),
                        std::back_inserter(all));
    }
    std::ranges::sort(all);
    return all;
  }

  // A cluster that cannot see the others' writes wants only what was there before the launch.
  bool has_new_wants() const {
    return rerun_.coupled && std::ranges::any_of(wants(true), [&](const Bytes& want) {
             return survey_->find(want) == nullptr;
           });
  }

  Result<void> survey() {
    auto surveyed = retracer_.survey(rerun_, wants(false));
    if (!surveyed) return surveyed.error();
    survey_ = *std::move(surveyed);
    return {};
  }

  std::set<uint64_t> last_writers(uint64_t most) const {
    Range span{UINT64_MAX, 0};
    for (const Bytes& want : wants(false)) {
      const Survey::Watched* watched = survey_->find(want);
      if (watched == nullptr || watched->writers.first >= unread_) continue;
      span = {std::min(span.first, watched->writers.first),
              std::max(span.last, std::min(watched->writers.last, unread_ - 1))};
    }
    std::set<uint64_t> batch;
    auto writer = std::make_reverse_iterator(survey_->writers.upper_bound(span.last));
    for (; writer != survey_->writers.rend() && *writer >= span.first && batch.size() < most; ++writer)
      batch.insert(*writer);
    return batch;
  }

  Result<void> give_up() const {
    for (const Survey::Watched& watched : survey_->watched) {
      if (watched.writers.first < unread_) seeker_.give_up(watched.bytes);
    }
    return {};
  }

  Result<ChunkReader> make(const std::set<uint64_t>* clusters) const {
    auto spool = Spool::open();
    if (!spool) return spool.error();
    Result<void> kept;
    const auto traced = retracer_.trace(rerun_, clusters, clusters != nullptr, [&](const StepEncoder& steps) {
      return static_cast<bool>(kept = spool->add(steps));
    });
    if (!traced || !kept) return (kept ? traced : kept).error();
    return std::move(*spool).finish();
  }

  // Stops between clusters if one that is not among them may come first.
  Result<void> read(const std::set<uint64_t>* clusters, std::optional<StepId> start) {
    const auto file = make(clusters);
    if (!file) return file.error();
    StepChunks reader(*file, definitions_);
    std::optional<uint64_t> current;
    for (size_t i = file->chunks().size(); i-- > 0;) {
      const Chunk* chunk = &file->chunks()[i];
      if (start && (chunk->least_cta != start->cta || chunk->first_step > start->number)) continue;
      const uint64_t cluster = rerun_.shape().cluster_of(chunk->least_cta);
      if (clusters != nullptr && current.value_or(cluster) != cluster && has_new_wants()) return {};
      unread_ = *(current = cluster);
      const Range numbers{0, start ? std::exchange(start, std::nullopt)->number : UINT64_MAX};
      if (!seeker_.seeks_in({chunk->least_cta, chunk->greatest_cta})) continue;
      if (auto done = reader.read_back(*chunk, launch_, numbers, seeker_); !done) return done;
    }
    if (clusters != nullptr) unread_ = *clusters->begin();
    return {};
  }

  const Definitions& definitions_;
  Retracer& retracer_;
  const Rerun& rerun_;
  const Launch& launch_;
  Seeker& seeker_;
  uint64_t unread_;  // the clusters before this one
  const uint64_t most_effort_;
  std::optional<Survey> survey_;
};

}  // namespace

Result<void> read_backwards(const Definitions& definitions, Retracer& retracer, const Rerun& rerun,
                            const Launch& launch, std::optional<StepId> start, Seeker& seeker) {
  return Rewind(definitions, retracer, rerun, launch, seeker).run(start);
}

}  // namespace ptxemu::trace
