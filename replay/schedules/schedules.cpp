#include "replay/schedules/schedules.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "emulator/checks/describe.h"
#include "emulator/common/fault_names.h"
#include "replay/schedules/order_probe.h"
#include "support/bytes.h"

namespace ptxemu {
namespace {

using capture::Replayer;

capture::ReplayOptions options_for(const LaunchToTry& each, uint64_t seed) {
  return {.only_cta = each.only_cta, .schedule_seed = seed, .from_stored = true};
}

// A run's result, in brief.
Result<std::vector<uint64_t>> digest_of_run(Replayer& replayer, const LaunchToTry& each, uint64_t seed) {
  const Result<LaunchResult> result = replayer.run(*each.launch, options_for(each, seed));
  if (!result) return result.error();
  if (result->fault) return std::vector{static_cast<uint64_t>(*result->fault)};
  std::vector<uint64_t> digest{UINT64_MAX};
  for (const capture::Buffer& buffer : each.launch->buffers) {
    const std::span<const std::byte> bytes = replayer.bytes(buffer.allocation);
    digest.push_back(std::hash<std::string_view>()(as_text(bytes)));
  }
  return digest;
}

// Runs launches under the race check and a probe.
class ProbedRun final : FindingSink, ListensAs<LaunchListener> {
 public:
  ProbedRun(const capture::Capture& capture, const ScheduleTrial& trial)
      : replayer(capture, trial.options, {&probe, this}, trial.refill) {
    replayer.enable_checks({FindingKind::Race}, *this);
  }

  Result<LaunchResult> run(const LaunchToTry& each, uint64_t seed, std::optional<uint64_t> watched = {}) {
    races.clear();
    probe.watch(watched);
    return replayer.run(*each.launch, options_for(each, seed));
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
    const auto word = [&](std::span<const std::byte> bytes) {
      uint32_t bits = 0;
      std::memcpy(&bits, &bytes[start], std::min(sizeof bits, bytes.size() - start));
      return bits;
    };
    const Object object = object_of(usual.replayer.mapping(buffer.allocation).allocation);
    return {object.start + at, fmt::format("the word at byte {} of {} is {:#010x}, not {:#010x}", start,
                                           name_of(object, usual.launch.get()), word(theirs), word(ours))};
  }
  return {};
}

class Explainer {
 public:
  Explainer(const capture::Capture& capture, const ScheduleTrial& trial)
      : usual_seed_(trial.options.schedule_seed),
        first_(capture, trial),
        usual_(capture, trial),
        other_(capture, trial) {}

  // The first two runs find a byte that differs, and the third who wrote it.
  Result<void> explain(const LaunchToTry& each, ScheduleVerdict& verdict) {
    const Result<LaunchResult> ours = first_.run(each, usual_seed_);
    if (!ours) return ours.error();
    const Result<LaunchResult> theirs = other_.run(each, verdict.differing_seeds.front());
    if (!theirs) return theirs.error();
    const Difference difference = ours->fault == theirs->fault
                                      ? first_difference(*each.launch, first_, other_.replayer)
                                      : Difference{{},
                                                   fmt::format("the kernel {}, whereas it usually {}",
                                                               ending_of(*theirs), ending_of(*ours))};
    if (const auto again = usual_.run(each, usual_seed_, difference.address); !again) return again.error();

    verdict.difference = difference.text;
    verdict.causes = usual_.races.empty() ? other_.races : usual_.races;
    if (verdict.causes.empty() || usual_.probe.writer_explains(other_.probe)) {
      const std::vector<OrderCause> strong = usual_.probe.causes(other_.probe);
      verdict.causes.insert(verdict.causes.end(), strong.begin(), strong.end());
    }
    return {};
  }

 private:
  uint64_t usual_seed_;
  // Going back in a capture is slow, so each run has a replayer of its own.
  ProbedRun first_;
  ProbedRun usual_;
  ProbedRun other_;
};

}  // namespace

std::string_view name_of(OrderCause::Kind kind) {
  constexpr std::array<std::string_view, 6> kNames = {"race",          "float-atomic", "last-writer",
                                                      "atomic-result", "strong-load",  "active-mask"};
  return kNames.at(static_cast<size_t>(kind));
}

Result<std::vector<ScheduleVerdict>> try_schedules(const capture::Capture& capture,
                                                   std::span<const LaunchToTry> launches,
                                                   const ScheduleTrial& trial) {
  std::vector<ScheduleVerdict> verdicts(launches.size(), {.tried = trial.schedules});
  std::vector<std::vector<uint64_t>> usual;
  for (uint64_t round = 0; round <= trial.schedules; ++round) {
    const uint64_t seed = trial.options.schedule_seed + round;
    Replayer replayer(capture, trial.options, {}, trial.refill);
    for (size_t i = 0; i < launches.size(); ++i) {
      auto digest = digest_of_run(replayer, launches[i], seed);
      if (!digest) return digest.error();
      if (round == 0) {
        usual.push_back(*std::move(digest));
      } else if (*digest != usual[i]) {
        verdicts[i].differing_seeds.push_back(seed);
      }
      if (trial.progress) trial.progress();
    }
  }

  Explainer explainer(capture, trial);
  for (size_t i = 0; i < launches.size(); ++i) {
    if (verdicts[i].differing_seeds.empty()) continue;
    if (const auto explained = explainer.explain(launches[i], verdicts[i]); !explained)
      return explained.error();
  }
  return verdicts;
}

}  // namespace ptxemu
