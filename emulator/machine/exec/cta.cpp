#include "emulator/machine/exec/cta.h"

#include <algorithm>

#include "emulator/common/address_map.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cluster.h"
#include "emulator/machine/exec/sync_errors.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

// A shared variable is the same one in every CTA of a cluster.
uint64_t name_of_object(const Object& object) {
  return object.space == ptx::Space::Shared ? with_shared_rank(object.start, 0) : object.start;
}

Fault fault_of(const BadAccess& access) {
  switch (access.kind) {
    case BadAccess::Kind::Misaligned: return Fault::MisalignedAddress;
    case BadAccess::Kind::WrongSpace: return Fault::InvalidAddressSpace;
    case BadAccess::Kind::ReadOnly:
      return access.object.space == ptx::Space::Global ? Fault::IllegalAddress : Fault::InvalidAddressSpace;
    case BadAccess::Kind::OtherCta: return Fault::IllegalInstruction;
    case BadAccess::Kind::NoSuchCta: return Fault::Trap;
    default: return Fault::IllegalAddress;
  }
}

// A store of garbage is no bug until it goes further, unless the host can read it there.
GridOutcome::Key key_of(const Poison& poison, PoisonUse::Kind kind, const Object& target) {
  const bool hands_over =
      poison.taint >= Taint::Unwritten && target.allocation && target.allocation->host_can_touch();
  const uint32_t bug = 2 * static_cast<uint32_t>(std::min(poison.taint, Taint::Unwritten)) +
                       (kind == PoisonUse::Kind::Store && !hands_over ? 1 : 0);
  return {poison.birth->site.op, name_of_object(poison.birth->object), bug << 8};
}

}  // namespace

Cta::Cta(const LaunchContext& context, Cluster& cluster, uint32_t rank)
    : context_(&context),
      cluster_(cluster),
      rank_(rank),
      memory_(context, *this, rank),
      specials_(context.program().cta_cells),
      windows_(context.program().memory_sites + 1) {
  surveyor_.attach(context.survey);
  spread_dimensions(&specials_[kClusterCtaid], context.shape.size.at(rank));
  specials_[kClusterCtarank].fill(rank);
  for (const auto& [value, address] : context.program().shared_address_cells)
    spread_bits(&specials_[value.slot.cell()], value.width, address + (rank << kRankShift));

  const uint32_t warps = align_up<uint64_t>(context.config().block.count(), kWarpSize) / kWarpSize;
  warps_.reserve(warps);
  for (uint32_t index = 0; index < warps; ++index) warps_.emplace_back(*this, index);
}

void Cta::detach() {
  memory_.detach();
  stepper_.reset();
  tensor_memory_.reset();
  forget_windows();
  for (Warp& warp : warps_) warp.detach();
}

void Cta::attach(const LaunchContext& context) {
  context_ = &context;
  schedule_ = {};
  memory_.attach(context);
  surveyor_.attach(context.survey);
  for (Warp& warp : warps_) warp.attach();
}

void Cta::start(uint64_t index, GridOutcome& outcome) {
  index_ = index;
  outcome_ = &outcome;
  moment_ = clock_ = 0;
  for (const unsigned barrier : LaneMask{std::exchange(used_barriers_, 0)}) barriers_[barrier] = {};
  if (context_->config().schedule_seed != 0) schedule_ = Schedule(context_->config().schedule_seed, index);
  memory_.sample().reset();
  instruction_listeners_.clear();
  for (InstructionListener* listener : context_->instruction_listeners) {
    if (listener->steps_through(index)) instruction_listeners_.push_back(listener);
  }

  const Dim3 id = context_->config().grid.at(index);
  spread_dimensions(&specials_[kCtaid], id);
  spread_dimensions(&specials_[kClusterid],
                    cluster_.size() == 1 ? id : context_->shape.clusters().at(cluster_.index()));
  specials_[kSmid].fill(index % context_->gpu().multiprocessors);
  memory_.reset_shared(index);
  tensor_memory_.reset();
  stepper_.reset();
  for (Warp& warp : warps_) warp.start();
  live_warps_ = low_bits(warps_.size());
  notify_start(*this);
}

Turn Cta::run() {
  for (Turn most = Turn::Blocked;;) {
    bool worked = false;
    bool waits = false;
    for (LaneMask rest{live_warps_}; rest;) {
      Warp& warp = warps_[schedule_.take(rest)];
      const Turn turn = warp.run();
      if (faulted()) return turn;
      most = std::max(most, turn);
      worked |= turn == Turn::Worked;
      waits |= turn == Turn::Stalled || turn == Turn::Slept;
      if (!warp.live()) retire(warp);
    }
    if (!worked || waits || live_warps_ == 0 || schedule_.shuffled() || context_->watchdog.interrupted())
      return most;
  }
}

// PTX ISA, "Control Flow Instructions: exit": a barrier does not wait for threads that have exited.
void Cta::retire(const Warp& warp) {
  if (!context_->access_listeners.empty())
    notify(SyncEvent{SyncEvent::Kind::Exit, warp, nullptr, LaneMask::all()});
  live_warps_ &= ~(1U << warp.index());
  for (const unsigned barrier : LaneMask{used_barriers_}) {
    if (barriers_[barrier].waiting != 0) open_if_complete(barriers_[barrier]);
  }
  if (cluster_.uses_barrier()) cluster_.open_if_complete();
}

void Cta::forget_windows() { std::ranges::fill(windows_, Window{}); }

void Cta::vote(uint32_t barrier, LaneMask voters, LaneMask ayes) {
  used_barriers_ |= 1U << barrier;
  barriers_[barrier].voters += voters.count();
  barriers_[barrier].ayes += ayes.count();
}

void Cta::arrive(Warp& warp, const BarrierWait& wait) {
  const Op* op = warp.paths().front().pc;
  if (wait.barrier == kClusterArrive) return cluster_.arrive(warp, op);
  if (wait.barrier == kClusterWait) return cluster_.wait(warp);
  if (!context_->access_listeners.empty())
    notify(SyncEvent{SyncEvent::Kind::BarrierArrive, warp, op, warp.live(), wait.barrier});
  used_barriers_ |= 1U << wait.barrier;
  Barrier& barrier = barriers_[wait.barrier];
  barrier.expected_threads = wait.threads;
  ++barrier.arrived_warps;
  if (wait.blocks) barrier.waiting |= 1U << warp.index();
  open_if_complete(barrier);
}

void Cta::open_if_complete(Barrier& barrier) {
  const bool counted =
      barrier.expected_threads != 0 && barrier.arrived_warps * kWarpSize >= barrier.expected_threads;
  if (!counted && barrier.waiting != live_warps_) return;
  if (barrier.expected_threads == 0) review_barrier(*this, LaneMask{barrier.waiting});

  if (!context_->access_listeners.empty()) {
    notify(BarrierCompleteEvent{BarrierCompleteEvent::Kind::Barrier, *this,
                                static_cast<uint32_t>(&barrier - barriers_.data()), barrier.waiting});
  }
  // One that has its count does not wait for the warps that have exited.
  const bool is_for_all =
      barrier.expected_threads == 0 || barrier.expected_threads >= warps_.size() * kWarpSize;
  if (context_->survey != nullptr && is_for_all && barrier.waiting == live_warps_) surveyor_.end_phase();
  std::shared_ptr<Rendezvous> votes;
  if (barrier.voters != 0) {
    votes = std::make_shared<Rendezvous>();
    votes->voters = barrier.voters;
    votes->ayes = barrier.ayes;
  }
  for (const unsigned index : LaneMask{barrier.waiting}) warps_[index].pass_barrier(votes);
  barrier = {};
  memory_.refresh_shared();
}

void Cta::notify_occurrence(const AnyIncident& incident, uint32_t warp, unsigned lane) const {
  for (OccurrenceListener* listener : context_->occurrence_listeners)
    listener->on_occurrence(incident, index_, warp * kWarpSize + lane);
}

BadAccess* Cta::report_bad_access(const Warp& warp, const Op& op, unsigned lane, const Access& access,
                                  bool excused) {
  BadAccess bad = memory_.diagnose(access, warp.frame());
  if (excused && !bad.fatal) return nullptr;
  const size_t known = outcome_->size();
  AnyIncident& noted =
      outcome_->note({&op, name_of_object(bad.object), static_cast<uint32_t>(bad.kind) + 1}, [&] {
        static_cast<Incident&>(bad) = {warp.site(&op), lane};
        return bad;
      });
  notify_occurrence(noted, warp.index(), lane);
  std::get<BadAccess>(noted).fatal |= bad.fatal;
  if (bad.fatal) outcome_->result.fault = fault_of(bad);
  return outcome_->size() != known ? &std::get<BadAccess>(noted) : nullptr;
}

void Cta::report_poison(const Warp& warp, const Op& op, unsigned lane, PoisonUse::Kind kind,
                        const Poison& poison, uint64_t address, const Object& object) {
  if (is_deferred(poison)) return report_arrival(warp.site(&op), lane, poison);
  if (poison.birth->library) return;  // it was in global memory from the start, and reported then
  const Site& born = poison.birth->site;
  const bool is_mutable =
      poison.taint < Taint::Unwritten
          ? !born.op->info->memory && !born.op->info->matrix && !born.op->info->has(kTcgen05)
          : born.op->info->is(Opcode::Ld) && poison.birth->object;
  if (is_mutable && born.launch == context_->launch) ++outcome_->repeats.lanes[born.op];
  const AnyIncident& noted = outcome_->note(key_of(poison, kind, object), [&] {
    return PoisonUse{{warp.site(&op), lane}, kind, poison, address, object};
  });
  notify_occurrence(noted, warp.index(), lane);
}

void Cta::report_store(const AsyncCopy& copy, const CopyPiece& piece, const Poison& poison,
                       uint64_t address) {
  if (is_deferred(poison)) return report_arrival(copy.whole_site(), piece.lane, poison);
  if (poison.birth->library) return;
  const AnyIncident& noted =
      outcome_->note(key_of(poison, PoisonUse::Kind::Store, piece.target->object), [&] {
        return PoisonUse{
            {copy.whole_site(), piece.lane}, PoisonUse::Kind::Store, poison, address, piece.target->object};
      });
  notify_occurrence(noted, copy.site.warp, piece.lane);
}

bool Cta::is_operator() const { return context_->config().is_operator; }

void Cta::report_arrival(const Site& site, unsigned lane, const Poison& poison, const Object& object,
                         uint64_t address) {
  const GridOutcome::Key key{poison.birth->site.op, reinterpret_cast<uintptr_t>(poison.birth.get()),
                             UINT32_MAX};
  outcome_->note(key, [&] { return Arrival{{site, lane}, poison, object, address}; });
}

void Cta::report_misuse(Misuse misuse) {
  if (misuse.fault) outcome_->result.fault = misuse.fault;
  if (!context_->occurrence_listeners.empty()) notify_occurrence(misuse, misuse.site.warp, misuse.lane);
  const uint32_t bug = 2 * static_cast<uint32_t>(misuse.kind) + (misuse.fault ? 2 : 1);
  outcome_->note({misuse.site.op, name_of_object(misuse.object), bug << 24},
                 [&] { return std::move(misuse); });
}

}  // namespace ptxemu
