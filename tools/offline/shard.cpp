#include "tools/offline/shard.h"

#include <fmt/core.h>

#include "emulator/common/cluster_shape.h"
#include "support/command_error.h"

namespace ptxemu {
namespace {

constexpr uint64_t kMostShards = 1'000'000;

// Shares are runs of neighbours, so that poison passes from launch to launch as it did in the run.
std::pair<uint64_t, uint64_t> share_of(const Shard& shard, uint64_t total) {
  const auto start = [&](uint64_t index) {
    return total / shard.count * index + std::min(index, total % shard.count);
  };
  return {start(shard.index), start(shard.index + 1)};
}

}  // namespace

Problem parse(const std::string& text, std::optional<Shard>& shard) {
  const size_t slash = text.find('/');
  Shard& parsed = shard.emplace();
  if (slash == std::string::npos || !parse_number(text.substr(slash + 1), 1, kMostShards, parsed.count) ||
      !parse_number(text.substr(0, slash), 0, parsed.count, parsed.index)) {
    return fmt::format("expected I/N, where I runs from 0 to N-1 or from 1 to N, not '{}'", text);
  }
  parsed.index %= parsed.count;  // so that both ways of counting give every share once
  return {};
}

void take_share(Shard& shard, ChosenLaunches& chosen, const RunOptions& options) {
  auto& launches = chosen.launches;
  shard.divides_blocks = launches.size() == 1 && shard.count > 1 && !options.trace.selection.block;
  if (!shard.divides_blocks) {
    const auto [first, end] = share_of(shard, launches.size());
    launches = {launches.begin() + static_cast<int64_t>(first), launches.begin() + static_cast<int64_t>(end)};
  } else if (!options.trace.path.empty()) {
    throw CommandError("a trace cannot hold a share of one launch's blocks; narrow it with --block instead");
  } else if (options.checks.has(FindingKind::Race)) {
    print_note("a share of one launch runs each block by itself, so races between blocks are not found");
  }
}

std::optional<LaunchResult> run_share_of_blocks(const Shard& shard, capture::Replayer& replayer,
                                                const capture::CapturedLaunch& launch) {
  const Kernel* kernel = must(replayer.prepare(launch));
  std::optional<LaunchResult> whole;
  if (launch.config.cooperative || kernel->program->order_matters) {
    print_note("this launch's blocks may depend on each other, so one shard runs them all");
    if (shard.index != 0) return whole;
    return must(replayer.run(launch, {.resumes_at = 0}));
  }
  const ClusterShape shape(launch.config);
  const auto [first, end] = share_of(shard, shape.clusters().count());
  for (uint64_t cluster = first; cluster < end && !(whole && whole->fault); ++cluster) {
    const auto result = must(replayer.run(launch, {.only_cta = shape.cta_at(cluster, 0), .resumes_at = 0}));
    if (!whole) whole.emplace();
    whole->fault = result.fault;
    whole->standard_output += result.standard_output;
    whole->standard_error += result.standard_error;
  }
  return whole;
}

}  // namespace ptxemu
