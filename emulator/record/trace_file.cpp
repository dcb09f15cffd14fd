#include "emulator/record/trace_file.h"

#include <algorithm>

namespace ptxemu::trace {

Result<std::unique_ptr<TraceFile>> TraceFile::open(const std::string& path) {
  auto file = ChunkReader::open(path);
  if (!file) return file.error();
  auto trace = std::make_unique<TraceFile>(*std::move(file));
  std::string contents;
  for (const Chunk& chunk : trace->file_.chunks()) {
    if (chunk.kind == ChunkKind::Definitions) {
      if (const auto read = trace->file_.read(chunk, contents); !read) return read.error();
      if (!trace->add_records(contents)) return trace->file_.damage(chunk, "a definition makes no sense");
    } else if (chunk.kind == ChunkKind::Timeline) {
      trace->timeline_.push_back(chunk);
    } else if (chunk.kind == ChunkKind::Steps) {
      if (chunk.first_step != trace->steps()) return trace->file_.damage(chunk, "steps are missing");
      trace->step_chunks_.push_back(chunk);
    }
  }
  return trace;
}

std::optional<uint64_t> TraceFile::steps() const {
  return step_chunks_.empty() ? 0 : step_chunks_.back().first_step + step_chunks_.back().steps;
}

Result<std::vector<Event>> TraceFile::page(size_t index) {
  std::string contents;
  if (auto read = file_.read(timeline_[index], contents); !read) return read.error();
  std::vector<Event> events;
  for (RecordReader records(contents); !records.empty();) {
    records.get(events.emplace_back());
    if (records.failed() || !is_sound(events.back()))
      return file_.damage(timeline_[index], "a host call makes no sense");
  }
  return events;
}

std::span<const Chunk> TraceFile::chunks_with(Range numbers) const {
  if (numbers.first > numbers.last || numbers.first >= steps()) return {};
  const auto after = [&](uint64_t number) {
    return std::ranges::upper_bound(step_chunks_, number, {}, &Chunk::first_step);
  };
  return {after(numbers.first) - 1, after(numbers.last)};
}

void TraceFile::tell_position(const Chunk& chunk) const {
  on_position(static_cast<double>(chunk.first_step) / static_cast<double>(*steps()));
}

Result<void> TraceFile::read(const LaunchSteps& traced, const Hints& hints, const StepSink& sink) {
  if (traced.first >= traced.end) return {};
  const Range numbers{std::max(traced.first, hints.steps.first), std::min(traced.end - 1, hints.steps.last)};
  for (const Chunk& chunk : chunks_with(numbers)) {
    if (hints.cta && !Range{chunk.least_cta, chunk.greatest_cta}.has(*hints.cta)) continue;
    tell_position(chunk);
    const auto go_on = reader_.read(chunk, traced.launch, numbers, sink);
    if (!go_on) return go_on.error();
    if (!*go_on) break;
  }
  return {};
}

Result<void> TraceFile::read_back(const LaunchSteps& traced, std::optional<StepId> start,
                                  BackwardSearch& search) {
  if (traced.first >= traced.end) return {};
  const Range numbers{traced.first, start ? start->number : traced.end - 1};
  const std::span<const Chunk> chunks = chunks_with(numbers);
  for (size_t i = chunks.size(); i-- > 0;) {
    const Chunk* chunk = &chunks[i];
    if (!search.seeks_in({chunk->least_cta, chunk->greatest_cta})) continue;
    tell_position(*chunk);
    if (auto read = reader_.read_back(*chunk, traced.launch, numbers, search); !read) return read;
  }
  return {};
}

}  // namespace ptxemu::trace
