#include "replay/bisect/evidence.h"

#include <cmath>
#include <map>

#include "emulator/checks/describe.h"
#include "emulator/common/float_format.h"
#include "numerics/convert.h"
#include "replay/replay.h"

namespace ptxemu::bisect {
namespace {

constexpr size_t kMostSamples = 1 << 14;  // for each instruction

struct Sample {
  Site site;
  LaneMask lanes;
  std::vector<Lanes<uint64_t>> sources;
  Lanes<uint64_t> result{};
};
using SampleKey = std::tuple<uint64_t, uint64_t, uint32_t,
                             uint32_t>;  // launch, CTA, warp, and how often it was there before
using Samples = std::map<SampleKey, Sample>;

class Sampler final : public ListensAs<LaunchListener, InstructionListener> {
 public:
  Sampler(const Candidates& blamed, const std::optional<Focus>& focus)
      : samples(blamed.size()), blamed_(blamed), focus_(focus) {}

  void on_launch(const std::shared_ptr<const Launch>& launch) override {
    launch_ = launch;
    visits_.clear();
    arguments_.clear();
  }
  Subscription subscribe(const Launch& launch) override {
    return {.instructions = !focus_ || launch.config.number <= focus_->launch};
  }
  bool steps_through(uint64_t cta) override {
    if (focus_ && launch_->config.number == focus_->launch) return cta == focus_->cta;
    return followed_++ < kMostSamples / 64;
  }

  void on_instruction(const InstructionEvent& event) override {
    const OpInfo& info = *event.op.info;
    if (info.glue || !event.executed || event.results.empty()) return;
    for (size_t i = 0; i < blamed_.size(); ++i) {
      const Candidate& candidate = *blamed_[i];
      if (!candidate.is_at(*launch_->program->module, *info.instruction)) continue;
      // A mended power starts with its base and its exponent, which are more telling than its last operands.
      std::vector<Lanes<uint64_t>>& arguments = arguments_[{i, event.cta, event.warp}];
      if (candidate.change == Change::Pow && info.is(Opcode::Mov)) arguments.push_back(event.sources.front());
      // Of the instructions that stand for a changed one, the last has its result.
      if (info.instruction->operands.front().index != candidate.instruction->operands.front().index) continue;
      const std::vector<Lanes<uint64_t>> sources =
          arguments.empty() ? std::vector(event.sources.begin(), event.sources.end())
                            : std::exchange(arguments, {});
      const uint32_t visit = visits_[{i, event.cta, event.warp}]++;
      const bool in_focus = focus_ && launch_->config.number == focus_->launch;
      if (samples[i].size() >= (in_focus ? 2 : 1) * kMostSamples) continue;
      samples[i][{launch_->config.number, event.cta, event.warp, visit}] = {
          {launch_, &event.op, {}, event.cta, event.warp}, event.executed, sources, event.results.front()};
    }
  }

  std::vector<Samples> samples;

 private:
  const Candidates& blamed_;
  const std::optional<Focus> focus_;
  std::shared_ptr<const Launch> launch_;
  std::map<std::tuple<size_t, uint64_t, uint32_t>, uint32_t> visits_;
  std::map<std::tuple<size_t, uint64_t, uint32_t>, std::vector<Lanes<uint64_t>>> arguments_;
  uint64_t followed_ = 0;
};

std::vector<Samples> sample(const ChosenLaunches& launches, const EmulatorOptions& options,
                            const Candidates& blamed, const std::optional<Focus>& focus) {
  Sampler sampler(blamed, focus);
  capture::Replayer replayer(launches.capture, options, {&sampler}, launches.refill);
  launches.run_all(replayer);
  return std::move(sampler.samples);
}

// Relative first, so that a zero or a NaN that became a number counts for most.
std::pair<double, double> movement(ptx::Type type, uint64_t from, uint64_t to) {
  if (!ptx::is_float(type)) return {1, 1};
  const FloatLayout layout(type);
  const double a = numerics::to_double(layout.format, layout.element(from, 0));
  const double b = numerics::to_double(layout.format, layout.element(to, 0));
  if (!std::isfinite(a) || !std::isfinite(b)) return {3, 0};
  return {a == b ? 0 : std::abs(a - b) / std::max(std::abs(a), std::abs(b)), std::abs(a - b)};
}

Execution execution_of(const Sample& sample, unsigned lane) {
  const OpInfo& info = *sample.site.op->info;
  Execution execution{.result = operand_value(sample.site, info.results.front(), sample.result[lane])};
  for (size_t i = 0; i < sample.sources.size(); ++i)
    execution.operands.push_back(operand_value(sample.site, info.sources[i], sample.sources[i][lane]));
  return execution;
}

std::optional<Evidence> most_telling(const Samples& before, const Samples& after,
                                     const std::optional<Focus>& focus) {
  std::optional<Evidence> best;
  std::tuple<bool, bool, std::pair<double, double>> best_rank;
  for (const auto& [key, was] : before) {
    const auto now = after.find(key);
    if (now == after.end()) continue;
    const Site& site = was.site;
    for (const unsigned lane : was.lanes & now->second.lanes) {
      if (was.result[lane] == now->second.result[lane]) continue;
      const bool in_block = focus && site.launch->config.number == focus->launch;
      const std::tuple rank{
          in_block, in_block && focus->thread == site.warp * kWarpSize + lane,
          movement(site.op->info->results.front().type, was.result[lane], now->second.result[lane])};
      if (best && rank <= best_rank) continue;
      best_rank = rank;
      best = {{site.launch->program->kernel().function->name, site.launch->config.number, site.block(),
               site.thread(lane), site.launch->config.child},
              execution_of(was, lane),
              execution_of(now->second, lane)};
    }
  }
  return best;
}

}  // namespace

std::vector<std::optional<Evidence>> gather_evidence(const ChosenLaunches& launches,
                                                     const EmulatorOptions& options, const Candidates& blamed,
                                                     const std::optional<Focus>& focus) {
  const auto before = sample(launches, options, blamed, focus);
  const auto after = sample(launches, with_candidates(options, blamed), blamed, focus);
  std::vector<std::optional<Evidence>> evidence;
  for (size_t i = 0; i < blamed.size(); ++i) {
    std::optional<Evidence>& found = evidence.emplace_back(most_telling(before[i], after[i], focus));
    if (!found || blamed[i]->change != Change::Pow) continue;
    found->after.operands.front().name = "base";
    found->after.operands.back().name = "exponent";
    found->before.operands = found->after.operands;
  }
  return evidence;
}

}  // namespace ptxemu::bisect
