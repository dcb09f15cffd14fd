#include "replay/schedules/schedules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "emulator/checks/describe.h"
#include "replay/schedules/order_probe.h"
#include "support/bytes.h"

namespace ptxemu {
namespace {

using capture::CapturedLaunch;
using capture::Replayer;

// A run's result, in brief.
std::vector<uint64_t> digest_of(const LaunchResult& result, const Replayer& replayer,
                                const CapturedLaunch& launch) {
  if (result.fault) return {static_cast<uint64_t>(*result.fault)};
  std::vector<uint64_t> digest{UINT64_MAX};
  for (const capture::Buffer& buffer : launch.buffers)
    digest.push_back(std::hash<std::string_view>()(as_text(replayer.bytes(buffer.allocation))));
  return digest;
}

// Runs launches under the race check and a probe.
class ProbedRun final : FindingSink, ListensAs<LaunchListener> {
 public:
  ProbedRun(const ChosenLaunches& chosen, const EmulatorOptions& options)
      : replayer(chosen.capture, options, {&probe, this}, chosen.refill) {
    replayer.enable_checks({FindingKind::Race}, *this);
  }

  LaunchResult run(const CapturedLaunch& captured, const capture::ReplayOptions& options,
                   std::optional<uint64_t> watched = {}) {
    races.clear();
    probe.watch(watched);
    return must(replayer.run(captured, options));
  }

  OrderProbe probe;
  std::vector<OrderCause> races;
  std::shared_ptr<const Launch> launch;
  Replayer replayer;

 private:
  void on_launch(const std::shared_ptr<const Launch>& started) override { launch = started; }
  void add(Finding finding) override {
    if (finding.kind != FindingKind::Race) return;
    races.push_back({OrderCause::Kind::Race, std::move(finding.location), finding.related.front().place,
                     "a race: " + finding.message});
  }
};

struct Difference {
  std::optional<uint64_t> address;
  std::string text;
};

std::string ending_of(const LaunchResult& result) {
  return result.fault ? fmt::format("stops early ({})", name_of(*result.fault)) : "runs to its end";
}

Difference first_difference(const capture::CapturedLaunch& launch, const ProbedRun& usual,
                            const Replayer& other) {
  for (const capture::Buffer& buffer : launch.buffers) {
    const std::span<const std::byte> ours = usual.replayer.bytes(buffer.allocation);
    const std::span<const std::byte> theirs = other.bytes(buffer.allocation);
    const size_t at = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
    if (at == ours.size()) continue;
    const size_t start = at - at % sizeof(uint32_t);
    const auto word = [&](std::span<const std::byte> bytes) { return bits_at(as_text(bytes), start, 4); };
    const Object object = object_of(usual.replayer.mapping(buffer.allocation).allocation);
    return {object.start + at, fmt::format("the word at byte {} of {} is {:#010x}, not {:#010x}", start,
                                           name_of(object, usual.launch.get()), word(theirs), word(ours))};
  }
  return {};
}

// Going back in a capture is slow, so each of its three runs has a replayer of its own.
struct Explainer {
  ProbedRun first;
  ProbedRun usual;
  ProbedRun other;

  // The first two runs find a byte that differs, and the third who wrote it.
  void explain(const CapturedLaunch& launch, const capture::ReplayOptions& as_usual,
               const capture::ReplayOptions& reordered, ScheduleVerdict& verdict) {
    const LaunchResult ours = first.run(launch, as_usual);
    const LaunchResult theirs = other.run(launch, reordered);
    Difference difference{
        {}, fmt::format("the kernel {}, whereas it usually {}", ending_of(theirs), ending_of(ours))};
    if (ours.fault == theirs.fault) difference = first_difference(launch, first, other.replayer);
    usual.run(launch, as_usual, difference.address);

    verdict.difference = difference.text;
    verdict.causes = usual.races.empty() ? other.races : usual.races;
    if (verdict.causes.empty() || usual.probe.writer_explains(other.probe))
      std::ranges::move(usual.probe.causes(other.probe), std::back_inserter(verdict.causes));
  }
};

}  // namespace

std::string_view name_of(OrderCause::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"race",          "float-atomic", "last-writer",
                                                      "atomic-result", "strong-load",  "active-mask"};
  return kNames.at(static_cast<size_t>(kind));
}

std::vector<ScheduleVerdict> try_schedules(const ChosenLaunches& chosen, const EmulatorOptions& options,
                                           uint32_t schedules, const std::function<void()>& on_run) {
  const auto& launches = chosen.launches;
  const auto seeded = [&](size_t i, uint64_t seed) {
    return capture::ReplayOptions{
        .only_cta = chosen.only_cta(*launches[i]), .schedule_seed = seed, .from_stored = true};
  };
  std::vector<ScheduleVerdict> verdicts(launches.size(), {.tried = schedules});
  std::vector<std::vector<uint64_t>> usual;
  for (uint64_t round = 0; round <= schedules; ++round) {
    const uint64_t seed = options.schedule_seed + round;
    Replayer replayer(chosen.capture, options, {}, chosen.refill);
    for (size_t i = 0; i < launches.size(); ++i) {
      const auto result = must(replayer.run(*launches[i], seeded(i, seed)));
      const std::vector<uint64_t> digest = digest_of(result, replayer, *launches[i]);
      if (round == 0) usual.push_back(digest);
      if (digest != usual[i]) verdicts[i].differing_seeds.push_back(seed);
      on_run();
    }
  }

  Explainer explainer{{chosen, options}, {chosen, options}, {chosen, options}};
  for (size_t i = 0; i < launches.size(); ++i) {
    if (verdicts[i].differing_seeds.empty()) continue;
    const auto reordered = seeded(i, verdicts[i].differing_seeds.front());
    explainer.explain(*launches[i], seeded(i, options.schedule_seed), reordered, verdicts[i]);
  }
  return verdicts;
}

}  // namespace ptxemu
