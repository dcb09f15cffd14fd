#include "replay/query/child_batch.h"

namespace ptxemu::trace {
namespace {

constexpr uint64_t kMostStepsOfChildren = 2'000'000;
constexpr size_t kChildrenGrowth = 4;

}  // namespace

Result<bool> ChildBatch::hold(std::span<const Rerun> family, uint64_t child, Direction direction) {
  if (std::exchange(family_, family.data()) != family.data()) chunks_.clear();
  if (child == 0 || heavy_.contains(family[child].program_id)) return false;
  if (size_ == 0) {  // many questions need only one
    size_ = kChildrenGrowth;
    return false;
  }
  while (!chunks_.contains(child)) {
    const std::span<const Rerun> children = neighbours(family, child, direction);
    if (const auto made = make(children); !made) return made.error();
    if (chunks_.contains(child) || &children.front() != &family[child]) continue;
    heavy_.insert(family[child].program_id);
    return false;
  }
  return true;
}

std::span<const Rerun> ChildBatch::neighbours(std::span<const Rerun> family, uint64_t child,
                                              Direction direction) const {
  const auto may_join = [&](uint64_t other) {
    return other != 0 && other < family.size() && !heavy_.contains(family[other].program_id);
  };
  const bool backwards = direction == Direction::Backwards;
  size_t count = 1;
  while (count < size_ && may_join(backwards ? child - count : child + count)) ++count;
  return family.subspan(backwards ? child + 1 - count : child, count);
}

Result<void> ChildBatch::make(std::span<const Rerun> children) {
  chunks_.clear();
  reader_.reset();

  std::map<uint64_t, Range> chunks;
  uint64_t count = 0;
  uint64_t steps = 0;
  auto file = keep_in_file([&](const ChunkSink& keep) {
    return tracer_.trace_whole(children, [&](uint64_t child, const StepEncoder& chunk) {
      chunks.try_emplace(child, Range{count}).first->second.last = count;
      ++count;
      steps += chunk.header().steps;
      return keep(chunk) && steps <= kMostStepsOfChildren;
    });
  });
  if (!file) return file.error();
  if (steps > kMostStepsOfChildren) {
    chunks.erase(std::prev(chunks.end()));  // it was cut off
    size_ = std::max<size_t>(1, std::min(chunks.size(), children.size() / 2));
  } else if (steps * kChildrenGrowth < kMostStepsOfChildren) {
    size_ = std::max(size_, children.size() * kChildrenGrowth);
  }

  reader_.emplace(file_.emplace(*std::move(file)), definitions_);
  chunks_ = std::move(chunks);
  return {};
}

std::span<const Chunk> ChildBatch::chunks_of(const Launch& launch) const {
  const auto [first, last] = chunks_.at(launch.child);
  return std::span(file_->chunks()).subspan(first, last + 1 - first);
}

Result<void> ChildBatch::read(const Launch& launch, const Trace::StepSink& sink) {
  for (const Chunk& chunk : chunks_of(launch)) {
    const auto go_on = reader_->read(chunk, launch, {}, sink);
    if (!go_on) return go_on.error();
    if (!*go_on) break;
  }
  return {};
}

Result<void> ChildBatch::read_back(const Launch& launch, std::optional<StepId> start,
                                   BackwardSearch& search) {
  const std::span<const Chunk> chunks = chunks_of(launch);
  for (size_t i = chunks.size(); i-- > 0;) {
    const Chunk& chunk = chunks[i];
    if (start && (chunk.least_cta != start->cta || chunk.first_step > start->number)) continue;
    const Range numbers{0, start ? std::exchange(start, std::nullopt)->number : UINT64_MAX};
    if (!search.seeks_in({chunk.least_cta, chunk.greatest_cta})) continue;
    if (auto done = reader_->read_back(chunk, launch, numbers, search); !done) return done;
  }
  return {};
}

}  // namespace ptxemu::trace
