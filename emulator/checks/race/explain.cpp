// Puts a race into words.
#include <fmt/core.h>

#include <algorithm>

#include "emulator/checks/describe.h"
#include "emulator/checks/race/race.h"

namespace ptxemu::race {
namespace {

std::string_view verb_of(const RacingAccess& side) {
  const OpInfo& info = *side.site.op->info;
  if (info.has(kMbarrier)) return side.kind == AccessKind::Write ? "initialises" : "uses";
  if (info.is(Opcode::TmemManage)) return "frees";
  if (side.kind == AccessKind::Update) return "atomically updates";
  if (side.asynchronous && !info.memory && !info.is(Opcode::TmemMma))
    return side.kind == AccessKind::Read ? "starts a copy from" : "starts a copy to";
  return side.kind == AccessKind::Read ? "reads" : "writes";
}

std::string_view name_of(Scope scope) { return scope == kCtaScope ? "block" : "cluster"; }

struct Line {
  std::string file;
  uint32_t number = 0;
  bool in_ptx = false;

  explicit Line(const Place& place) {
    const SourceFrame* frame = user_frame(place.stack);
    in_ptx = frame == nullptr;
    file = in_ptx ? "" : frame->file.substr(frame->file.rfind('/') + 1);
    number = in_ptx ? place.ptx->line : frame->line;
  }
  std::string text() const { return fmt::format("{}line {}", in_ptx ? "PTX " : "", number); }
};

// "between lines 12 and 16"
std::string between(const Line& a, const Line& b) {
  if (a.file != b.file) return fmt::format("between {} {} and {} {}", a.file, a.text(), b.file, b.text());
  if (a.number == b.number) return fmt::format("between the two on {}", a.text());
  return fmt::format("between {}lines {} and {}", a.in_ptx ? "PTX " : "", std::min(a.number, b.number),
                     std::max(a.number, b.number));
}

struct Advice {
  std::string missing;
  std::string hint;
  std::string clue;
};

Advice advise_on_tcgen05(MissingSync missing, const std::string& earlier, const std::string& lines) {
  switch (missing) {
    case MissingSync::TensorBarrier:
      return {"no barrier " + lines,
              "the second must wait at a barrier or an mbarrier that the first arrives at afterwards"};
    case MissingSync::StoreWait:
      return {"no tcgen05.wait::st " + lines,
              "a tcgen05.st is asynchronous: wait for it, before any barrier that follows"};
    case MissingSync::LoadWait:
      return {"no tcgen05.wait::ld " + lines,
              "a tcgen05.ld is asynchronous: wait for it, before any barrier that follows"};
    case MissingSync::FenceBefore:
      return {"no tcgen05.fence::before_thread_sync " + lines,
              "the first thread needs one after its access, and before it arrives"};
    case MissingSync::FenceAfter:
      return {"no tcgen05.fence::after_thread_sync " + lines,
              "the second thread needs one after its wait, and before its access"};
    default:
      return {
          fmt::format("nothing tells this thread that the tcgen05 instruction on {} is complete", earlier),
          "follow it with a tcgen05.commit, and wait for that mbarrier"};
  }
}

Advice advise(const Race& race) {
  const Line earlier(place_of(race.earlier.site));
  const std::string lines = between(earlier, Line(place_of(race.later.site)));
  const std::string clue = race.clue ? Line(place_of(*race.clue)).text() : "";
  const std::string_view scope = name_of(race.clue_scope);
  const char* const lockstep =
      "this is right only if the warp runs in lockstep, which it need not, volatile or not: put a "
      "__syncwarp() "
      "between each write and the reads before and after it";
  const char* const widen = "use __threadfence() and plain atomics, or thread_scope_device, between blocks";
  switch (race.missing) {
    case MissingSync::WarpBarrier: return {"no __syncwarp() or barrier " + lines, lockstep};
    case MissingSync::WarpMask:
      return {fmt::format("the mask of the __syncwarp() {} does not name both lanes", lines),
              "a __syncwarp() orders only the lanes in its mask"};
    case MissingSync::Shuffle:
      return {"no __syncwarp() or barrier " + lines,
              "a shuffle or a vote does not order memory accesses: add a __syncwarp()"};
    case MissingSync::CtaBarrier:
      return {
          "no barrier " + lines,
          "put a __syncthreads() between them; a loop needs one after its writes and one after its reads"};
    case MissingSync::ClusterBarrier:
      return {"no cluster barrier " + lines, "__syncthreads() joins only one block: use cluster.sync()"};
    case MissingSync::Grid:
      return {"nothing orders the two blocks " + lines,
              "blocks run in any order, and __syncthreads() joins only one: use two launches, a grid sync, "
              "or atomics on both sides"};
    case MissingSync::StrongScope: return {fmt::format("the atomic's scope is the {}", scope), widen};
    case MissingSync::Wait:
      if (race.earlier.site.op->info->has(kTcgen05))
        return advise_on_tcgen05(race.missing, earlier.text(), lines);
      if (race.earlier.site.op->info->memory) {
        return {
            "the wgmma that reads it may still be in flight",
            "call wgmma.wait_group before the barrier or the arrival that lets its operands be overwritten"};
      }
      return {fmt::format("nothing tells this thread that the copy from {} is complete", earlier.text()),
              "wait for the copy's group or mbarrier; if another thread does, put a barrier after its wait"};
    case MissingSync::BarrierAfterWait:
      return {fmt::format("the copy is waited for on {}, but no barrier follows that", clue),
              "a thread waits only for its own copies: put a __syncthreads() after the wait",
              "each thread waits for its own copies here"};
    case MissingSync::ReleaseFence:
      return {fmt::format("no fence between {} and the signal on {}", earlier.text(), clue),
              "call __threadfence() before setting the flag or unlocking, or store with memory_order_release",
              "this signals, but releases nothing"};
    case MissingSync::LateFence:
      return {fmt::format("the fence on {} comes after the signal", clue),
              "the fence belongs between the data and the flag", "no signal follows this fence"};
    case MissingSync::AcquireFence:
      return {fmt::format("no fence after the signal is read on {}", clue),
              "call __threadfence() after seeing the flag or locking, or load with memory_order_acquire",
              "this sees the signal, but acquires nothing"};
    case MissingSync::FenceScope:
      return {fmt::format("the fence's scope is the {}", scope), widen,
              fmt::format("this fence's scope is the {}", scope)};
    case MissingSync::FlagScope:
      return {fmt::format("the signal's scope is the {}", scope), widen,
              fmt::format("this access's scope is the {}", scope)};
    case MissingSync::Lock: return {"only one of the two holds the lock", "take the lock on both sides"};
    case MissingSync::Atomic:
      return {"nothing orders the store and the atomic, so either may come last",
              "volatile orders nothing: store in an earlier launch, or before a barrier"};
    case MissingSync::ProxyFence:
      return {"no fence.proxy.async " + lines,
              "bulk copies and wgmma read through the async proxy, which a barrier does not reach: each "
              "writer needs a "
              "fence.proxy.async after its stores, and before the barrier"};
    case MissingSync::MbarrierScope:
      return {fmt::format("the scope of the mbarrier operation on {} is the block", clue),
              "between blocks, arrive with .release.cluster and wait with .acquire.cluster",
              "its scope is the block"};
    case MissingSync::MbarrierInit:
      return {fmt::format("nothing orders the mbarrier's init {}", lines),
              "let one thread initialise an mbarrier, and put a barrier between that and its uses; for other "
              "blocks, "
              "the cluster's"};
    case MissingSync::Parity:
      return {
          fmt::format("the wait on {} has the wrong parity, and passes before the copy's phase is complete",
                      clue),
          "each mbarrier has a parity of its own: wait for 0 in its first phase, and flip that each time it "
          "is reused",
          "this wait passes too soon"};
    case MissingSync::RelaxedWait:
      return {fmt::format("the wait on {} is relaxed", clue),
              "wait with .acquire, which is the default, or fence after it",
              "this sees the phase, but acquires nothing"};
    case MissingSync::Nothing: break;
    default: return advise_on_tcgen05(race.missing, earlier.text(), lines);
  }
  return {};
}

std::string_view reason_of(Excuse excuse) {
  switch (excuse) {
    case Excuse::Dropped: return "the thread drops the value that it loads";
    case Excuse::OnlyATest: return "the load only spares an atomic";
    case Excuse::Replica: return "Triton's spare threads only hold copies of another's element";
    case Excuse::ReadFirst:
      return "the load comes before the store, though the compiler need not have kept it there";
    case Excuse::Lockstep: return "GCC's code has all lanes do the same, and counts on lockstep";
    case Excuse::Unfenced: return "CUTLASS and Triton count on a device to keep these in order";
    default: return "a device keeps a volatile access behind the wait for a flag";
  }
}

void excuse(const Race& race, Finding& finding) {
  finding.severity = Severity::Warning;
  finding.hint = fmt::format("this does not change a result, since {}", reason_of(race.excuse));
}

// "argument 2", if the op's address comes from one.
std::string argument_of(const Site& site) {
  const Program& program = *site.launch->program;
  const ArgumentCell* cell = argument_behind(program, *site.op->info);
  if (cell == nullptr) return {};
  const auto after = std::ranges::upper_bound(program.parameters, cell->offset, {}, &Placement::address);
  const auto index = static_cast<size_t>(after - program.parameters.begin() - 1);
  const NamedArgument* named = argument_at(site.launch->config.names, index);
  return named != nullptr ? fmt::format("argument '{}'", named->name) : fmt::format("argument {}", index);
}

}  // namespace

Finding explain_read_only(const Race& race) {
  const bool loads_later = race.later.kind == AccessKind::Read;
  const RacingAccess& load = loads_later ? race.later : race.earlier;
  const RacingAccess& store = loads_later ? race.earlier : race.later;
  const Launch& launch = *load.site.launch;
  Finding finding = finding_at(FindingKind::ReadOnly, load.site, load.lane);
  finding.count = race.count;
  finding.message = fmt::format("a read-only load of {}, which this launch writes",
                                element_in(race.object, race.address, race.element_bytes, &launch));
  const std::string loaded = argument_of(load.site);
  const std::string stored = argument_of(store.site);
  if (!loaded.empty() && !stored.empty() && loaded != stored)
    finding.message += fmt::format(": {} and {} alias", loaded, stored);
  finding.hint =
      "a load through __ldg or a const __restrict__ pointer may give an old value, whatever barriers there "
      "are: remove "
      "those, or pass separate buffers";
  if (race.excuse != Excuse::None) excuse(race, finding);
  finding.related.push_back(
      {"conflict", fmt::format("{} {} it here", thread_text(store.site, store.lane), verb_of(store)),
       place_of(store.site)});
  note_allocation(race.object, finding);
  finding.related.push_back(launch_note(launch));
  return finding;
}

Finding explain(const Race& race) {
  const RacingAccess& here = race.here();
  const RacingAccess& there = race.there();
  const Launch& launch = *here.site.launch;
  Advice advice = advise(race);
  if (here.site.op == there.site.op && here.site.calls == there.site.calls &&
      here.kind == AccessKind::Write && !race.clue && race.missing != MissingSync::Wait &&
      race.missing != MissingSync::MbarrierInit && race.missing < MissingSync::Commit &&
      race.excuse == Excuse::None) {
    advice = {"the values differ, and either may come last",
              "give each thread a place of its own, let only one write, or use an atomic"};
  }

  Finding finding = finding_at(FindingKind::Race, here.site, here.lane);
  finding.count = race.count;
  finding.message = fmt::format("{} {} {}, which {} {}: {}", thread_text(here.site, here.lane), verb_of(here),
                                element_in(race.object, race.address, race.element_bytes, &launch),
                                thread_text(there.site, there.lane), verb_of(there), advice.missing);
  finding.hint = std::move(advice.hint);
  if (race.excuse != Excuse::None) excuse(race, finding);
  finding.related.push_back(
      {"conflict", fmt::format("{} {} it here", thread_text(there.site, there.lane), verb_of(there)),
       place_of(there.site)});
  if (race.clue) finding.related.push_back({"signal", std::move(advice.clue), place_of(*race.clue)});
  note_allocation(race.object, finding);
  finding.related.push_back(launch_note(launch));
  return finding;
}

}  // namespace ptxemu::race
