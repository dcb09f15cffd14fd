#include "replay/reproduce/reproducer.h"

#include "emulator/checks/describe.h"
#include "emulator/common/address_map.h"
#include "emulator/record/selection.h"
#include "emulator/record/transcriber.h"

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

void Reproducer::on_launch(const std::shared_ptr<const Launch>& launch) {
  if (!place_.has(*launch)) return;
  config = launch->config;
  cta_ = trace::index_of(finding_.thread->block, launch->config.grid);
  steps_ = 0;
}

Subscription Reproducer::subscribe(const Launch& launch) {
  if (!place_.has(launch)) return {};
  return {.occurrences = true,
          .instructions = finding_.kind != FindingKind::Race && finding_.kind != FindingKind::Barrier};
}

void Reproducer::on_async_copy(const AsyncCopyEvent& event) {
  if (trace::is_step(event)) ++steps_;
}

bool Reproducer::matches(const BadAccess& access) const {
  const bool is_about_poison = finding_.kind == FindingKind::Nan || finding_.kind == FindingKind::Inf ||
                               finding_.kind == FindingKind::Integer ||
                               finding_.kind == FindingKind::Uninitialized;
  const bool is_about_order = finding_.kind == FindingKind::Race || finding_.kind == FindingKind::Barrier;
  return !is_about_order && !is_about_poison && is_at(finding_.location, access.site);
}

bool Reproducer::matches(const PoisonUse& use) const {
  const Poison& cause = float_behind(use.poison) != nullptr ? *float_behind(use.poison) : use.poison;
  const Taint taint = cause.taint;
  const FindingKind kind = taint == Taint::Nan         ? FindingKind::Nan
                           : taint == Taint::Infinity  ? FindingKind::Inf
                           : taint == Taint::Undefined ? FindingKind::Integer
                                                       : FindingKind::Uninitialized;
  return kind == finding_.kind && cause.birth && !cause.birth->library &&
         is_at(finding_.location, cause.birth->site);
}

void Reproducer::note_first(const BadAccess& access) {
  const OpInfo& info = *access.site.op->info;
  if (info.memory && info.sources.front().is_register())
    first_hit = {steps_, name_of(access.site, info.sources.front()), true};
  buffer = access.object.allocation;
  address = access.address;
  type = element_type(info);
}

// Unwritten bytes are shown where they were read, and a NaN where it was stored.
void Reproducer::note_first(const PoisonUse& use) {
  const OpInfo& user = *use.site.op->info;
  const Birth& birth = *use.poison.birth;
  const OpInfo& bearer = *birth.site.op->info;
  first_hit = {steps_};
  const bool stores_many =
      (user.dataflow() == Dataflow::Store && user.sources.size() > 2) || !user.addresses.empty();
  if (use.kind == PoisonUse::Kind::Store && stores_many) first_hit->element = use.address;
  if (use.kind == PoisonUse::Kind::Address && !user.sources.empty())
    first_hit->operand = name_of(use.site, user.sources.front());
  if (use.kind == PoisonUse::Kind::Branch && user.guard) first_hit->operand = name_of(use.site, *user.guard);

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

void Reproducer::on_occurrence(const AnyIncident& incident, uint64_t cta, uint32_t thread_index) {
  const auto take = [&](const auto* each) {
    if (each == nullptr || !matches(*each)) return;
    if (!hits.config) {
      note_first(*each);
      thread = each->site.thread(thread_index % kWarpSize);
      if (buffer) buffer_name = name_of(object_of(buffer), each->site.launch.get());
      if (cta != cta_) first_hit.reset();
    }
    hits.add(*each->site.launch, cta, thread_index);
  };
  take(std::get_if<BadAccess>(&incident));
  take(std::get_if<PoisonUse>(&incident));
  if (const auto* sync = std::get_if<BadSync>(&incident);
      sync != nullptr && finding_.kind == FindingKind::Barrier && matches(*sync)) {
    hits.add(sync->site, sync->callers);
    count(sync->waiters);
  }
  if (const auto* misuse = std::get_if<Misuse>(&incident);
      misuse != nullptr && kind_of(misuse->kind) == finding_.kind && place_.has(misuse->site))
    hits.add(misuse->site, LaneMask::only(misuse->lane));
}

// To explain one takes a look at the whole function, so it is done once for each set of places.
bool Reproducer::matches(const BadSync& sync) {
  std::vector<const Op*> ops = sync.site.calls;
  ops.insert(ops.end(), {sync.site.op, sync.elsewhere});
  for (const Stop::Waiter& waiter : sync.waiters) {
    ops.push_back(waiter.site.op);
    ops.insert(ops.end(), waiter.site.calls.begin(), waiter.site.calls.end());
  }
  const auto [verdict, is_new] = verdicts_.try_emplace({sync.kind, std::move(ops)});
  if (!is_new) return verdict->second;
  const std::optional<Finding> finding = explain(sync);
  return verdict->second = finding && place_.has(finding->location);
}

// Those that wait elsewhere are left out, so that the map shows how a block was split.
void Reproducer::count(std::span<const Stop::Waiter> waiters) {
  for (const Stop::Waiter& waiter : waiters) {
    if (place_.has(waiter.site)) hits.add(waiter.site, waiter.lanes);
  }
}

void Reproducer::on_stop(const Stop& stop) {
  if (finding_.kind == FindingKind::Barrier && place_.has(stop.site)) count(stop.waiters);
  if (finding_.kind == FindingKind::Trap && is_at(finding_.location, stop.site))
    hits.add(stop.site, stop.lanes);
}

}  // namespace ptxemu
