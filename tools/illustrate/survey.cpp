#include "tools/illustrate/survey.h"

#include <algorithm>

#include "emulator/checks/describe.h"
#include "emulator/machine/address_map.h"
#include "emulator/machine/cta.h"
#include "emulator/record/selection.h"

namespace ptxemu {
namespace {

bool is_at(const Place& place, const Site& site) {
  const OpInfo& info = *site.op->info;
  return place.ptx && (place.ptx->line == info.instruction->line ||
                       (info.fused_with != nullptr && place.ptx->line == info.fused_with->line));
}

std::string name_of(const Site& site, const Value& value) { return operand_value(site, value, 0).name; }

ptx::Type element_type(const OpInfo& info) {
  const ptx::Type type = info.instruction->type();
  return info.memory && ptx::bits_of(type) >= 8 && ptx::bits_of(type) <= 64 ? ptx::element_of(type)
                                                                            : ptx::Type::B32;
}

}  // namespace

bool Survey::follows(const Launch& launch) {
  if (is_its(launch)) cta_ = trace::index_of(finding_.thread->block, launch.config.grid);
  return is_its(launch);
}

bool Survey::tells_of(const BadAccess& access) const {
  const bool is_about_poison = finding_.kind == FindingKind::Nan || finding_.kind == FindingKind::Inf ||
                               finding_.kind == FindingKind::Uninitialized;
  return !is_about_poison && is_at(finding_.location, access.site);
}

bool Survey::tells_of(const PoisonUse& use) const {
  const Taint taint = use.poison.taint;
  const FindingKind kind = taint == Taint::Nan        ? FindingKind::Nan
                           : taint == Taint::Infinity ? FindingKind::Inf
                                                      : FindingKind::Uninitialized;
  return kind == finding_.kind && use.poison.birth && is_at(finding_.location, use.poison.birth->site);
}

void Survey::note_first(const BadAccess& access) {
  const OpInfo& info = *access.site.op->info;
  if (info.memory && info.sources.front().is_register())
    moment = {steps_, name_of(access.site, info.sources.front()), true};
  buffer = access.object.allocation;
  address = access.address;
  type = element_type(info);
}

// Unwritten bytes are shown where they were read, and a NaN where it was stored.
void Survey::note_first(const PoisonUse& use) {
  const OpInfo& user = *use.site.op->info;
  const Birth& birth = *use.poison.birth;
  const OpInfo& bearer = *birth.site.op->info;
  moment = {steps_};
  if (use.kind == PoisonUse::Kind::Store && user.dataflow == ptx::Dataflow::Store && user.sources.size() > 2)
    moment->element = use.address;
  if (use.kind == PoisonUse::Kind::Address && !user.sources.empty())
    moment->operand = name_of(use.site, user.sources.front());
  if (use.kind == PoisonUse::Kind::Branch && user.guard) moment->operand = name_of(use.site, *user.guard);

  if (birth.object.allocation && bearer.memory && !birth.operands.empty()) {
    buffer = birth.object.allocation;
    address = generic_address(bearer, birth.operands.front().bits[use.poison.lane]);
    type = element_type(bearer);
    return;
  }
  buffer = use.object.allocation;
  address = use.address;
  type = element_type(user);
  const ptx::Type born = bearer.results.empty() ? type : bearer.results.front().type;
  if (!ptx::is_float(type) && ptx::is_float(born) && ptx::bits_of(born) == ptx::bits_of(type))
    type = ptx::element_of(born);
}

void Survey::on_hit(const AnyIncident& incident, const Warp& warp, unsigned lane) {
  const auto take = [&](const auto* each) {
    if (each == nullptr || !tells_of(*each)) return;
    const uint64_t cta = warp.cta().index();
    if (hits_by_cta.empty()) {
      note_first(*each);
      thread = each->site.thread(lane);
      if (buffer) buffer_name = name_of(object_of(buffer), each->site.launch.get());
      if (cta != cta_) moment.reset();
    }
    ++hits_by_cta[cta];
    ++hits_by_thread[warp.index() * kWarpSize + lane];
  };
  take(std::get_if<BadAccess>(&incident));
  take(std::get_if<PoisonUse>(&incident));
}

}  // namespace ptxemu
