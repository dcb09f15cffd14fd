

#include <bitset>
#include <set>

#include "emulator/checks/race/race_listener.h"
#include "emulator/checks/race/stamp.h"
#include "replay/reproduce/hits.h"
#include "support/command_error.h"

namespace ptxemu {
namespace {

class RacingThreads final : public race::RaceListener, public FindingSink {
 public:
  RacingThreads(const Finding& finding, std::set<uint32_t> wanted_lines)
      : place_(finding), wanted_lines_(std::move(wanted_lines)) {}

  Hits hits;
  std::set<uint32_t> racing_lines;  // of the PTX

 private:
  bool wants_all_of(const Op& op) const override {
    return wanted_lines_.contains(op.info->instruction->line);
  }
  void on_overflow() override { hits.is_partial = true; }
  void add(Finding /*finding*/) override {}

  void on_race(const race::Race& race, Thread earlier, Thread later) override {
    if (!place_.has(race.here().site)) return;
    for (const race::RacingAccess* side : {&race.earlier, &race.later})
      racing_lines.insert(side->site.op->info->instruction->line);
    // How many pairs a thread is found in depends on which accesses the check kept, so it counts once.
    for (const auto [cta, index] : {earlier, later}) {
      auto& counted = counted_[cta];
      if (!counted.test(index)) hits.add(*race.later.site.launch, cta, index);
      counted.set(index);
    }
  }

  FindingPlace place_;
  std::map<uint64_t, std::bitset<1U << race::Stamp::kThreadBits>> counted_;  // by CTA
  const std::set<uint32_t> wanted_lines_;
};

}  // namespace

// The first run shows which instructions race, so that the second need keep only their accesses.
Hits hits_of_race(const capture::Capture& capture, const capture::CapturedLaunch& launch,
                  const Finding& finding, const EmulatorOptions& options) {
  const auto run = [&](RacingThreads& listener) {
    const std::unique_ptr<Listener> check = race::make_check(listener, &listener);
    must(capture::Replayer(capture, options, {check.get()}).run(launch));
  };
  RacingThreads first(finding, {});
  run(first);
  RacingThreads second(finding, first.racing_lines);
  run(second);
  return std::move(second.hits);
}

}  // namespace ptxemu
