#include "replay/writer_search.h"

#include <algorithm>

#include "emulator/common/cluster_shape.h"

namespace ptxemu {
namespace {

uint64_t end_of(const WriterSearch::Watched& watched) { return watched.bytes.end(); }

}  // namespace

WriterSearch::WriterSearch(std::vector<Watched> watched) {
  std::ranges::sort(watched, {}, &Watched::bytes);
  for (const Watched& each : watched) {
    if (watched_.empty() || each.bytes.address >= end_of(watched_.back())) watched_.push_back(each);
    trace::Bytes& last = watched_.back().bytes;
    last.count = std::max(last.end(), end_of(each)) - last.address;
  }
}

void WriterSearch::record(const LaunchConfig& config, uint64_t cta, const trace::Bytes& written,
                          const OpInfo* op) {
  auto hit = std::ranges::upper_bound(watched_, written.address, {}, end_of);
  for (; hit != watched_.end() && hit->bytes.address < written.end(); ++hit) {
    const std::lock_guard lock(mutex_);
    const uint64_t distance =
        hit->nearest_to
            ? Object{.start = written.address, .bytes = written.count}.distance_to(*hit->nearest_to)
            : 0;
    if (distance > hit->distance) continue;
    hit->last = {config.number, cta, op};
    if (distance < std::exchange(hit->distance, distance)) hit->first = hit->last;
    const uint64_t cluster = config.cluster ? ClusterShape(config).cluster_of(cta) : cta;
    hit->clusters = {std::min(hit->clusters.first, cluster), std::max(hit->clusters.last, cluster)};
    clusters_.insert(cluster);
  }
}

const WriterSearch::Watched* WriterSearch::find(const trace::Bytes& bytes) const {
  const auto found = std::ranges::lower_bound(watched_, bytes.end(), {}, end_of);
  return found != watched_.end() && found->bytes.address <= bytes.address ? &*found : nullptr;
}

}  // namespace ptxemu
