// PTX ISA, "Control Flow Instructions", with barriers, fences and the instructions that only hint.
#include <fmt/core.h>

#include <atomic>

#include "emulator/isa/glue.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/memory_order.h"
#include "emulator/isa/selection.h"
#include "emulator/machine/events/access_events.h"
#include "emulator/machine/exec/cluster.h"

namespace ptxemu::isa {
namespace {

constexpr uint64_t kCyclesPerNanosecond = 2;

template <bool kNegated>
const Op* branch_on_guard(Warp& warp, const Op* op) {
  return branch_on(warp, op, warp.at<LaneMask>(op->slots[0]), kNegated);
}

const Op* branch_by_index(Warp& warp, const Op* op) {
  const std::vector<int32_t>& targets = op->info->targets;
  const Source<uint32_t> indices(warp, op->slots[0]);
  for (const unsigned lane : warp.active()) {
    if (indices[lane] >= targets.size()) {
      return warp.stop(op, Fault::InvalidPc,
                       fmt::format("branch to target {} of {}", indices[lane], targets.size()));
    }
    warp.send(LaneMask::only(lane), op + targets[indices[lane]]);
  }
  return nullptr;
}

const Op* call_by_address(Warp& warp, const Op* op) {
  const auto& callees = warp.cta().context().program().callees;
  const Value& address = op->info->sources.front();
  for (LaneMask rest = warp.active(); rest;) {
    const uint64_t target = warp.read(address, rest.first());
    LaneMask alike;
    for (const unsigned lane : rest)
      alike |= warp.read(address, lane) == target ? LaneMask::only(lane) : LaneMask{};
    const auto callee = callees.find(target);
    if (callee == callees.end()) {
      return warp.stop(op, Fault::InvalidPc,
                       fmt::format("call to {:#x}, where this module has no device function", target));
    }
    warp.enter(*callee->second, op, alike);
    rest -= alike;
  }
  return nullptr;
}

enum class Arrival : uint8_t { Sync, Arrive, Count, All, Any };

const Op* barrier(Warp& warp, const Op* op) {
  const auto arrival = static_cast<Arrival>(op->mode);
  const bool reduces = arrival >= Arrival::Count;
  const OpInfo& info = *op->info;
  if (const Rendezvous* votes = warp.rendezvous()) {
    const uint32_t result = arrival == Arrival::Count ? votes->ayes
                            : arrival == Arrival::All ? votes->ayes == votes->voters
                                                      : votes->ayes != 0;
    for (const unsigned lane : warp.active()) warp.write(info.results.front(), lane, result);
    return warp.park(op + 1);
  }
  const auto operand = [&](size_t index) {
    return static_cast<uint32_t>(warp.read(info.sources[index], warp.active().first()));
  };
  const bool counted = info.sources.size() > (reduces ? 2 : 1);
  const BarrierWait wait{operand(0), counted ? operand(1) : 0, arrival != Arrival::Arrive, reduces};
  if (wait.barrier >= Cta::kBarriers || wait.threads % kWarpSize != 0) {
    return warp.stop(op, Fault::IllegalInstruction,
                     fmt::format("there is no barrier {} for {} threads", wait.barrier, wait.threads));
  }
  if (reduces)
    warp.cta().vote(wait.barrier, warp.active(), warp.active() & warp.at<LaneMask>(info.sources.back().slot));
  return warp.wait_at_barrier(op, wait);
}

// __syncthreads().
const Op* sync_threads(Warp& warp, const Op* op) { return warp.wait_at_barrier(op, {}); }

const Op* nothing(Warp& /*warp*/, const Op* op) { return op + 1; }

template <bool kSystem>
const Op* fence(Warp& warp, const Op* op) {
  // Only the host, through mapped memory, can be watching from another thread.
  if (kSystem) std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!warp.cta().context().access_listeners.empty())
    notify(SyncEvent{SyncEvent::Kind::Fence, warp, op, warp.active()});
  return op + 1;
}

template <SyncEvent::Kind kKind>
const Op* tell(Warp& warp, const Op* op) {
  notify(SyncEvent{kKind, warp, op, warp.active(), static_cast<uint32_t>(op->mode)});
  return op + 1;
}

const Op* nanosleep(Warp& warp, const Op* op) {
  warp.cta().advance_clock(warp.read(op->info->sources.front(), warp.active().first()) *
                           kCyclesPerNanosecond);
  return op + 1;
}

const Op* trap(Warp& warp, const Op* op) { return warp.stop(op, Fault::Trap); }

Semantics select_barrier(Selection& selection) {
  selection.take("cta");
  selection.take("aligned");
  const int waiting = selection.take_one_of({"sync", "arrive"});
  const std::vector<Value>& sources = selection.info.sources;
  if (waiting == 0 && sources.size() == 1 && sources[0].is_literal() && sources[0].literal == 0)
    return plain(sync_threads);
  if (waiting >= 0) return plain(barrier, waiting);
  if (!selection.take("red")) return {};
  return plain(barrier, static_cast<int>(Arrival::Count) + selection.take_one_of({"popc", "and", "or"}));
}

// Whatever their modifiers say, these change nothing that a program can see.
Semantics select_hint(Selection& selection) {
  for (const std::string_view flag : selection.instruction.flags) selection.take(flag);
  return plain(nothing);
}

Semantics select_fence(Selection& selection) {
  // Every proxy sees the one memory here.
  if (selection.instruction.has("proxy")) {
    const Semantics hint = select_hint(selection);
    return selection.info.has(Flag::Async) ? plain(tell<SyncEvent::Kind::ProxyFence>) : hint;
  }
  take_order_and_cache_hints(selection);
  selection.take_one_of({"mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  return plain(selection.instruction.has("sys") ? fence<true> : fence<false>);
}

// A launch starts only when the one before it has ended, so the wait matters only to the checks.
Semantics select_grid_dependency(Selection& selection) {
  const Semantics hint = select_hint(selection);
  return !selection.info.has(Flag::Wait) ? hint : plain([](Warp& warp, const Op* op) {
    warp.cta().cluster().has_awaited_grids = true;
    return op + 1;
  });
}

// A cache policy is opaque, and no instruction here reads one.
Semantics select_policy(Selection& selection) {
  select_hint(selection);
  return plain([](Warp& warp, const Op* op) {
    commit(warp, op, Lanes<uint64_t>{});
    return op + 1;
  });
}

constexpr Row kRows[] = {
    {Opcode::Bar, select_barrier},
    {Opcode::Fence, select_fence},
    {Opcode::Nanosleep, [](Selection&) { return plain(nanosleep); }},
    {Opcode::Trap, [](Selection&) { return plain(trap); }},
    {Opcode::Brkpt, [](Selection&) { return plain(trap); }},
    {Opcode::Prefetch, select_hint},
    {Opcode::Createpolicy, select_policy},
    {Opcode::Pmevent, select_hint},
    {Opcode::Setmaxnreg, select_hint},
    {Opcode::Griddepcontrol, select_grid_dependency},
};

bool guard_is_suspect(const Warp& warp, const Op* op) {
  return warp.frame().poison.lanes(op->info->guard->slot) & warp.active() && !warp.supervised();
}

}  // namespace

Family control_family() { return kRows; }

Semantics jump() {
  return plain([](Warp& warp, const Op* op) { return warp.branch(op, target_of(op)); });
}

Semantics branch(bool negated) { return plain(negated ? branch_on_guard<true> : branch_on_guard<false>); }

Semantics indexed_branch() { return plain(branch_by_index); }

Semantics join() {
  return plain([](Warp& warp, const Op* op) { return warp.go_to(op + 1); });
}

Semantics poll() {
  return plain([](Warp& warp, const Op* op) { return warp.poll(op + 1); });
}

Semantics call() {
  return plain([](Warp& warp, const Op* op) { return warp.enter(*op->info->callee, op, warp.active()); });
}

Semantics indirect_call() { return plain(call_by_address); }

Semantics leave() {
  return plain([](Warp& warp, const Op*) { return warp.leave(); });
}

Semantics exit() {
  return plain([](Warp& warp, const Op*) { return warp.exit(); });
}

Semantics misaligned_parameter() {
  const Handler report = [](Warp& warp, const Op* op) {
    warp.cta().report_misuse({{warp.site(op), warp.active().first(), warp.active().count()},
                              Misuse::Kind::Alignment,
                              "part of a function's argument or result is not aligned, and a device silently "
                              "moves the wrong bytes",
                              "nvcc writes this for a packed struct that is passed by value: pass a pointer "
                              "to it, or inline the function"});
    return op + 1;
  };
  return plain(report);
}

Semantics unsupported() {
  return plain([](Warp& warp, const Op* op) { return warp.stop(op, Fault::Unsupported, op->info->problem); });
}

const Op* run_guarded(Warp& warp, const Op* op) {
  if (guard_is_suspect(warp, op)) return warp.trip(op);
  const LaneMask lanes = warp.guard_passes(*op->info);
  return lanes ? warp.run_for(lanes, op) : op + 1;
}

const Op* run_supervised(Warp& warp, const Op* op) {
  return warp.supervised() ? op->info->body(warp, op) : warp.trip(op);
}

const Op* run_guarded_control(Warp& warp, const Op* op) {
  if (guard_is_suspect(warp, op)) return warp.trip(op);
  const LaneMask lanes = warp.guard_passes(*op->info);
  if (!lanes) return warp.go_to(op + 1);
  if (lanes != warp.active()) warp.send(warp.active() - lanes, op + 1);
  return op->info->body(warp, op);
}

Semantics commit_products() { return plain(tell<SyncEvent::Kind::CommitProducts>); }
Semantics await_products(uint32_t pending) { return plain(tell<SyncEvent::Kind::AwaitProducts>, pending); }

}  // namespace ptxemu::isa
