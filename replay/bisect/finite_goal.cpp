
#include <algorithm>

#include "emulator/common/float_format.h"
#include "emulator/record/selection.h"
#include "replay/bisect/goal.h"
#include "replay/replay.h"
#include "report/places.h"
#include "support/bytes.h"

namespace ptxemu::bisect {
namespace {

// A place to which the captured code stored a NaN or an infinity.
struct NonFiniteStore {
  uint64_t launch = 0;
  uint64_t address = 0;
  ptx::Type type{};
};

bool is_still_there(const NonFiniteStore& store, const capture::Capture& capture,
                    const capture::CapturedLaunch& launch, const capture::Replayer& replayer) {
  const unsigned size = ptx::bits_of(store.type) / 8;
  for (const capture::Buffer& buffer : launch.buffers) {
    const std::span<const std::byte> bytes = replayer.bytes(buffer.allocation);
    const uint64_t offset = store.address - raw(capture.allocations()[buffer.allocation].start);
    if (offset >= bytes.size() || size > bytes.size() - offset) continue;
    const uint64_t bits = bits_at(as_text(bytes), offset, size);
    const FloatLayout layout(store.type);
    for (unsigned i = 0; i < layout.count; ++i) {
      if (!layout.format.is_finite(layout.element(bits, i))) return true;
    }
  }
  return false;
}

// The `nan` and `inf` checks judge a run. They recognise the math library by the shape of its code, which a
// change may disturb, so the bytes that were non-finite in the first run must also have become finite.
class FiniteGoal final : public Goal, ListensAs<IncidentListener>, FindingSink {
 public:
  explicit FiniteGoal(const ChosenLaunches& launches) : launches_(launches) {}

  bool may_need_other_rounding() const override { return false; }  // to saturate an overflow is no cure

  GoalResult judge(const EmulatorOptions& options) override {
    capture::Replayer replayer(launches_.capture, options, {this}, launches_.refill);
    replayer.enable_checks({FindingKind::Nan, FindingKind::Inf}, *this);
    verdict_ = {};
    for (size_t i = 0; i < launches_.launches.size() && (is_first_ || verdict_.shortfall.empty()); ++i) {
      const capture::CapturedLaunch& launch = *launches_.launches[i];
      launch_ = &launch.config;
      const auto result = must(replayer.run(launch));
      const auto is_here = [&](const NonFiniteStore& store) { return store.launch == launch.config.number; };
      const auto remains = [&](const NonFiniteStore& store) {
        return is_here(store) && is_still_there(store, launches_.capture, launch, replayer);
      };
      if (is_first_) {
        std::erase_if(stores_,
                      [&](const NonFiniteStore& store) { return is_here(store) && !remains(store); });
      } else if (result.fault != launch.fault || std::ranges::any_of(stores_, remains)) {
        verdict_.shortfall = "it is no better";
      }
    }
    is_first_ = false;
    return verdict_;
  }

 private:
  void add(Finding finding) override {
    if (!verdict_.shortfall.empty() || (finding.kind != FindingKind::Nan && finding.kind != FindingKind::Inf))
      return;
    const Place& place = finding.location;
    verdict_.shortfall = (has_source_line(place) ? file_and_line(place) + ": " : "") + finding.message;
    if (!finding.thread || finding.thread->child != 0) return;  // a child has a grid of its own
    verdict_.focus = {launch_->number, *trace::index_of(finding.thread->block, launch_->grid),
                      trace::index_of(finding.thread->thread, launch_->block)};
  }

  void on_poison_use(const PoisonUse& use) override {
    const bool is_float = use.poison.taint == Taint::Nan || use.poison.taint == Taint::Infinity;
    const OpInfo& store = *use.site.op->info;
    if (!is_first_ || !is_float || use.kind != PoisonUse::Kind::Store || !store.memory) return;
    const std::vector<Value>& born = use.poison.birth->site.op->info->results;
    const uint32_t bytes = store.memory->element_bytes;
    ptx::Type type = bytes == sizeof(double) ? ptx::Type::F64 : ptx::Type::F32;
    if (!born.empty() && ptx::is_float(born.front().type) && bytes_of(born.front()) == bytes)
      type = born.front().type;
    if (ptx::bits_of(type) == bytes * 8) stores_.push_back({launch_->number, use.address, type});
  }

  const ChosenLaunches& launches_;
  const LaunchConfig* launch_ = nullptr;
  bool is_first_ = true;
  std::vector<NonFiniteStore> stores_;
  GoalResult verdict_;
};

}  // namespace

std::unique_ptr<Goal> make_finite_goal(const ChosenLaunches& launches) {
  return std::make_unique<FiniteGoal>(launches);
}

}  // namespace ptxemu::bisect
