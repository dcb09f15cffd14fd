#include "emulator/machine/hangs/deadlock.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/machine/exec/cluster.h"
#include "support/text.h"

namespace ptxemu {
namespace {

constexpr uint64_t kPassesBetweenLooks = 8;
constexpr uint32_t kRepeatsToBeSure = 3;

// A seeded order can end a warp's turn in the middle of a path.
bool is_parked(const Warp& warp) {
  LaneMask parked;
  for (const Warp::Path& path : warp.paths()) parked |= path.lanes;
  return parked == warp.live();
}

// What to blame, the likeliest first.
enum class Cause : uint8_t { Columns, Bytes, Arrivals, EmptyLoop, Polling, ClusterBarrier, Barrier };

struct Wording {
  std::string_view reason;
  std::string_view hint;
};

Wording wording_of(Cause cause, bool cooperative) {
  switch (cause) {
    case Cause::Columns:
      return {"deadlock: a warp waits for columns of tensor memory that its own block has taken",
              "a block has 512 columns, and only one of its warps should run tcgen05.alloc"};
    case Cause::Bytes:
      return {"deadlock: the bytes that an mbarrier expects are not those that its copies bring",
              "expect_tx must name the exact sum of the phase's copies; a tensor copy counts its whole box, "
              "even what is out of range"};
    case Cause::Arrivals:
      return {"deadlock: threads wait for a phase of an mbarrier that nobody will complete",
              "check the count given to mbarrier.init against the threads that arrive, and the parity waited "
              "for"};
    case Cause::EmptyLoop:
      return {
          "deadlock: threads are in a loop that has no way out",
          "if it waits for a flag, make that volatile or atomic: the compiler reads a plain one only once"};
    case Cause::Polling:
      return {"deadlock: threads poll memory that no thread is left to change",
              cooperative
                  ? "every thread of the grid must reach each grid-wide sync"
                  : "the thread that should change it has exited, waits at a barrier, or is in a block "
                    "that cannot start until these end"};
    case Cause::ClusterBarrier:
      return {"deadlock: threads wait at the cluster's barrier for others that cannot come",
              "each thread of the cluster must arrive once for each wait, or exit"};
    default: return {};
  }
}

Cause describe_mbarrier(const Warp::Stall& stall, Cluster& cluster, Stop::Waiter& waiter) {
  std::byte* host = stall.region->storage->data() + stall.region->offset_of(stall.address, 0);
  cluster.in_flight().settle(host, true);
  const Mbarrier barrier = Mbarrier::at(host);
  const int64_t bytes = barrier.bytes;
  waiter.object = stall.region->object;
  waiter.address = stall.address;
  if (barrier.pending != 0) {
    waiter.lack = fmt::format("lacks {} of {} in its phase of parity {}", uint64_t{barrier.pending},
                              count_of(barrier.expected, "arrival"), uint64_t{barrier.parity});
    return Cause::Arrivals;
  }
  waiter.lack = bytes > 0 ? fmt::format("expects {} more than its copies bring", count_of(bytes, "byte"))
                          : fmt::format("was brought {} more than it expects", count_of(-bytes, "byte"));
  return Cause::Bytes;
}

Cause describe(const Warp& warp, const Warp::Path& path, Stop::Waiter& waiter) {
  waiter = {warp.site(path.pc, *path.frame), path.lanes};
  if (path.wait == Warp::Wait::Barrier)
    return path.barrier.barrier == Cta::kClusterWait ? Cause::ClusterBarrier : Cause::Barrier;
  if (path.wait == Warp::Wait::Members) return Cause::Barrier;
  if (path.stall.region != nullptr) {
    waiter.site.op = path.pc - 1;
    return describe_mbarrier(path.stall, warp.cta().cluster(), waiter);
  }
  // Lanes that are free to go on are only waiting for the rest of their warp.
  if (path.wait != Warp::Wait::Asleep) return Cause::Barrier;
  const OpInfo& next = *path.pc->info;
  if (next.opcode == Opcode::TmemAlloc) return Cause::Columns;
  return !next.guard && next.targets == std::vector{-1} ? Cause::EmptyLoop : Cause::Polling;
}

// Lists every path, and places the stop at the one that is likeliest to be the cause.
Cause survey(std::span<Cluster* const> clusters, Stop& stop) {
  std::optional<Cause> likeliest;
  for_each_cta(clusters, [&](const Cta& cta) {
    for (const Warp& warp : cta.warps()) {
      for (const Warp::Path& path : warp.paths()) {
        Cause cause = describe(warp, path, stop.waiters.emplace_back());
        if (cta.context().watchdog.interrupted() && path.wait == Warp::Wait::None)
          cause = std::min(cause, Cause::Polling);
        if (likeliest && *likeliest <= cause) continue;
        likeliest = cause;
        stop.site = stop.waiters.back().site;
        stop.lane = path.lanes.first();
      }
    }
  });
  return likeliest.value_or(Cause::Barrier);
}

// To the program, both are what a device's watchdog would do.
void halt(const Cta& any, Stop stop) {
  stop.fault = Fault::Deadlock;
  stop.interruption = any.context().watchdog.interruption();
  any.outcome().note({stop.site.op, 0, 0}, [&] { return stop; });
  any.outcome().result.fault = Fault::Deadlock;
}

}  // namespace

void report_deadlock(std::span<Cluster* const> clusters) {
  Stop stop;
  const Cta& any = clusters.front()->cta(0);
  const Wording wording = wording_of(survey(clusters, stop), any.context().config().cooperative);
  stop.reason = wording.reason;
  stop.hint = wording.hint;
  halt(any, std::move(stop));
}

bool heed_interruption(std::span<Cluster* const> clusters) {
  bool at_rest = !clusters.empty() && clusters.front()->cta(0).context().watchdog.interrupted();
  if (!at_rest) return false;
  for_each_cta(clusters, [&](const Cta& cta) { at_rest &= std::ranges::all_of(cta.warps(), is_parked); });
  return at_rest;
}

void report_interruption(std::span<Cluster* const> clusters) {
  Stop stop;
  survey(clusters, stop);
  stop.hint = "check that this loop ends, and that whatever it waits for can happen";
  const Watchdog& watchdog = clusters.front()->cta(0).context().watchdog;
  switch (watchdog.interruption()) {
    case Interruption::Signal: stop.reason = "interrupted while the kernel was running here"; break;
    case Interruption::Exit:
      stop.reason = "the program has exited, and the kernel was stopped here before its end";
      stop.hint = "wait for it with cudaDeviceSynchronize, or give it longer with --timeout";
      break;
    default:
      stop.reason =
          fmt::format("timeout: the kernel is still running here after {} s", watchdog.timeout().count());
  }
  halt(clusters.front()->cta(0), std::move(stop));
}

void SpinWatch::add_registers(const Warp& warp, Digest& digest) {
  const auto is_opaque = [](const Warp::Path& path) {
    return path.frame->caller != nullptr || path.frame->suspended_at != nullptr ||
           path.stall.region != nullptr;
  };
  if (!is_parked(warp) || std::ranges::any_of(warp.paths(), is_opaque)) return warp.add_state(digest);
  for (const Warp::Path& path : warp.paths()) {
    const auto [entry, is_new] = loops_.try_emplace(path.pc);
    LoopState& loop = entry->second;
    if (is_new) loop = loop_state_at(path.pc);
    if (loop.calls) return warp.add_state(digest);
    digest.add(reinterpret_cast<uintptr_t>(path.pc));
    digest.add(path.lanes.bits);
    digest.add(loop.is_timed ? warp.cta().advance_clock(0) : 0);
    for (const Value& value : loop.registers)
      digest.add(
          std::as_bytes(std::span(path.frame->registers).subspan(value.slot.cell(), cells_of(value.width))));
  }
}

SpinWatch::Verdict SpinWatch::look(std::span<Cluster* const> clusters) {
  const uint64_t phase = ++passes_ % kPassesBetweenLooks;
  if (phase == kPassesBetweenLooks - 1) {
    for_each_cta(clusters, [](Cta& cta) {
      cta.forget_windows();
      cta.memory().sample().emplace();
    });
  }
  if (phase != 0) return Verdict::Moving;

  Digest memory;
  bool reads_global = false;
  bool polls = false;
  for_each_cta(clusters, [&](Cta& cta) {
    const AccessSample sample = std::exchange(cta.memory().sample(), std::nullopt).value_or(AccessSample{});
    memory.add(cta.index());
    memory.add(sample.digest.value());
    reads_global |= sample.reaches_global;
    polls |= !cta.cluster().idle();
  });
  // Waits for mbarriers alone are the cluster's to judge.
  if (std::exchange(last_memory_, memory.value()) != memory.value() || !polls) {
    repeats_ = 0;
    retries_.forget();
    return Verdict::Moving;
  }
  Digest registers;
  for_each_cta(clusters, [&](const Cta& cta) {
    for (const Warp& warp : cta.warps()) add_registers(warp, registers);
  });
  repeats_ = std::exchange(last_registers_, registers.value()) == registers.value() ? repeats_ + 1 : 0;
  if (retries_.sees_news(clusters)) repeats_ = 0;
  if (repeats_ < kRepeatsToBeSure) return Verdict::Moving;
  return reads_global ? Verdict::StuckUnlessHelped : Verdict::Stuck;
}

}  // namespace ptxemu
