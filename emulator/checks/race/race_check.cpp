// race: accesses of two threads that conflict, and that the PTX memory model does not put in order.
// read-only: a load by ld.global.nc of what the launch has written.

#include <algorithm>
#include <map>
#include <thread>

#include "emulator/checks/describe.h"
#include "emulator/checks/race/detector.h"
#include "emulator/checks/race/folding.h"
#include "emulator/checks/registry.h"

namespace ptxemu {
namespace {

constexpr size_t kMostPrograms = 64;

class RaceCheck final : public ListensAs<LaunchListener, IncidentListener, AccessListener> {
 public:
  RaceCheck(const KindSet& kinds, FindingSink& sink, race::RaceListener* listener)
      : kinds_(kinds), sink_(sink), listener_(listener) {}

  Subscription subscribe(const Launch& /*launch*/) override {
    return {.accesses = listener_ != nullptr, .conflicts = true, .harmless_conflicts = kinds_.is_all()};
  }
  void on_attempt(const std::shared_ptr<const Launch>& launch) override {
    current_ = {};
    detectors_.erase(std::this_thread::get_id());
    detectors_[std::this_thread::get_id()] = std::make_unique<race::Detector>(
        launch, accesses_of(launch->program), std::exchange(spare_pages_, {}), listener_, kinds_.is_all());
  }
  void on_cta_start(const Cta& cta) override { detector().start(cta); }
  void on_cta_end(const Cta& cta) override { detector().end(cta); }
  void on_access(const AccessEvent& event) override { detector().access(event); }
  void on_tensor_memory(const TensorMemoryEvent& event) override { detector().access(event); }
  void on_sync(const SyncEvent& event) override { detector().synchronise(event); }
  void on_barrier_complete(const BarrierCompleteEvent& event) override { detector().open(event); }
  void on_reuse(const Region& region, uint64_t offset, uint64_t bytes) override {
    detector().forget(region, offset, bytes);
  }

  // Its clocks must go on the thread that ran the launch.
  void on_incidents(std::span<const AnyIncident* const> /*incidents*/) override {
    if (!detectors_.contains(std::this_thread::get_id())) return;
    races_ = race::fold(detector().take_races(), kinds_);
    gave_up_ = detector().gave_up();
    spare_pages_ = detector().take_pages();
    detectors_.erase(std::exchange(current_, {}).first);
  }

  // A race shows only at its second access, which may come long after the first has read what it should not.
  // So races come before any NaN, and before unwritten data if it lay in an object of theirs.
  void on_poison_use(const PoisonUse& use) override {
    const Birth& birth = *use.poison.birth;
    const bool may_follow = use.poison.taint < Taint::Unwritten ||
                            std::ranges::any_of(races_, [&](const race::RaceFinding& each) {
                              return each.race.object.start == birth.object.start;
                            });
    may_follow ? report(races_.size()) : report_before(birth.site);
  }
  void on_bad_access(const BadAccess& access) override { report_before(access.site); }
  // A deadlock is found only once every block has done all that it can.
  void on_stop(const Stop& stop) override {
    stop.fault == Fault::Deadlock ? report(races_.size()) : report_before(stop.site);
  }

  void on_launch_end(const Launch& launch, const LaunchResult& /*result*/) override {
    report(races_.size());
    if (!std::exchange(gave_up_, false)) return;
    Finding finding{.message = "the kernel is too large for the race check, which did not see all of it",
                    .location = place_of(launch.config.call)};
    finding.cause = launch.config.call ? launch.config.call->sequence : 0;
    sink_.add(std::move(finding));
  }

 private:
  std::shared_ptr<const race::ProgramAccesses> accesses_of(const std::shared_ptr<const Program>& program) {
    if (accesses_by_program_.size() == kMostPrograms && !accesses_by_program_.contains(program.get()))
      accesses_by_program_.clear();
    std::shared_ptr<const race::ProgramAccesses>& accesses = accesses_by_program_[program.get()];
    if (!accesses) accesses = std::make_shared<race::ProgramAccesses>(program);
    return accesses;
  }

  // A launch that waits for another stream is set aside while others run, each on a thread of its own.
  race::Detector& detector() {
    const std::thread::id thread = std::this_thread::get_id();
    if (current_.first != thread) current_ = {thread, detectors_.at(thread).get()};
    return *current_.second;
  }

  void report_before(const Site& site) {
    const auto is_later = [&](const race::RaceFinding& each) {
      const Site& seen = each.race.later.site;
      return std::tuple(seen.launch->config.number, seen.cta, seen.moment) >
             std::tuple(site.launch->config.number, site.cta, site.moment);
    };
    report(std::ranges::find_if(races_, is_later) - races_.begin());
  }

  void report(size_t count) {
    for (race::RaceFinding& each : std::span(races_).first(count)) sink_.add(std::move(each.finding));
    races_.erase(races_.begin(), races_.begin() + static_cast<ptrdiff_t>(count));
  }

  const KindSet kinds_;
  FindingSink& sink_;
  race::RaceListener* const listener_;
  std::map<std::thread::id, std::unique_ptr<race::Detector>> detectors_;
  std::pair<std::thread::id, race::Detector*> current_;
  std::map<const Program*, std::shared_ptr<const race::ProgramAccesses>> accesses_by_program_;
  race::PageStore spare_pages_;
  std::vector<race::RaceFinding> races_;  // not reported yet
  bool gave_up_ = false;
};

}  // namespace

std::unique_ptr<Listener> make_race_check(const KindSet& kinds, FindingSink& sink) {
  return std::make_unique<RaceCheck>(kinds, sink, nullptr);
}

std::unique_ptr<Listener> race::make_check(FindingSink& sink, race::RaceListener* listener) {
  return std::make_unique<RaceCheck>(KindSet::all(), sink, listener);
}

}  // namespace ptxemu
