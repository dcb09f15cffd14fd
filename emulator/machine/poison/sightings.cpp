#include "emulator/machine/poison/sightings.h"

#include "emulator/machine/poison/float_poison.h"

namespace ptxemu {

uint32_t* Sightings::wanted(const LaunchContext& context) {
  if (std::exchange(serial_, context.serial) != context.serial)
    wanted_.assign(size_t{context.program().float_sites} * kKinds, UINT32_MAX);
  return wanted_.data();
}

void Sightings::note(Step& step, Kind kind, unsigned lane) {
  constexpr uint32_t kKey = UINT32_MAX - kKinds;  // apart from those of all other incidents
  if (std::exchange(wanted_[index_of(step.info, kind)], 0) == 0) return;
  const Poison born = kind == kBorn ? step.given(0).at(lane) : Poison{};
  if (kind == kBorn && (born.taint != Taint::Nan || born.birth->site.op != &step.op)) return;
  step.warp.cta().outcome().note({&step.op, 0, kKey + kind}, [&] {
    return NanSighting{{step.warp.site_without_moment(&step.op), lane}, born};
  });
}

void Sightings::note(Step& step) {
  const OpInfo& info = step.info;
  const uint32_t* own = wanted(step.warp.cta().context()) + index_of(info, kBorn);
  if ((own[kBorn] | own[kHandedOn]) == 0) return;
  const auto nans = [&](const Value& value, const Lanes<uint64_t>& bits) {
    return ptx::is_float(value.type) ? non_finite_lanes(value.type, bits, FloatClass::Nan) & step.lanes
                                     : LaneMask{};
  };
  if (info.memory) {
    const LaneMask added =
        nans(info.sources.back(), step.sources.back()) - step.poisoned(info.sources.size() - 1);
    return added ? note(step, kHandedOn, added.first()) : void();
  }
  for (size_t i = 0; i < step.results.size(); ++i) {
    const LaneMask made = nans(info.results[i], step.results[i]);
    if (const LaneMask lanes = made - step.given(i).lanes()) note(step, kHandedOn, lanes.first());
    if (!made || info.matrix) continue;
    LaneMask born = made;
    for (size_t s = 0; s < info.sources.size() && !info.library_answer; ++s)
      born -= nans(info.sources[s], step.sources[s]);
    if (born) note(step, kBorn, born.first());
  }
}

}  // namespace ptxemu
