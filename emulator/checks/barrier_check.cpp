// barrier: threads that wait at different __syncthreads(), and *_sync masks that are not true to who calls.
// Deadlocks stop the kernel, and are StopCheck's.

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "emulator/checks/describe.h"
#include "emulator/checks/registry.h"
#include "support/text.h"

namespace ptxemu {
namespace {

// ---- Barriers ----

struct WaiterGroup {
  const Stop::Waiter* first;
  Place place;
  uint64_t threads = 0;
};

// PTX ISA, "bar, barrier": with .aligned, as `bar` implies, all threads must run the same instruction.
bool is_aligned(const WaiterGroup& group) { return group.first->site.op->info->has(Flag::Aligned); }

// Copies of one line, as unrolling makes, count as one.
std::vector<WaiterGroup> groups_of(const BadSync& sync) {
  std::vector<WaiterGroup> groups;
  for (const Stop::Waiter& waiter : sync.waiters) {
    Place place = place_of(waiter.site);
    auto group = std::ranges::find_if(groups, [&](const WaiterGroup& each) {
      return each.first->site.path() == waiter.site.path() ||
             (!place.stack.empty() && each.place.stack == place.stack);
    });
    if (group == groups.end()) group = groups.insert(group, {&waiter, std::move(place)});
    group->threads += waiter.lanes.count();
  }
  return groups;
}

// Whether the other party branched around this one's barrier, rather than the reverse.
bool is_skipped(const WaiterGroup& group, const WaiterGroup& other) {
  const std::vector<const Op*> ours = group.first->site.path();
  const std::vector<const Op*> theirs = other.first->site.path();
  const auto [a, b] = std::ranges::mismatch(ours, theirs);
  if (a == ours.end() || b == theirs.end() || (*a)->info->function != (*b)->info->function) return false;
  const FlowGraph& flow = (*a)->info->routine->flow;
  const uint32_t one = (*a)->info->index();
  const uint32_t two = (*b)->info->index();
  if (const bool after = flow.post_dominates(two, one); after != flow.post_dominates(one, two)) return after;
  // In a loop, those that skip the second barrier come round to the first.
  if (const bool before = flow.dominates(two, one); before != flow.dominates(one, two)) return before;
  return (*a)->info->instruction->line < (*b)->info->instruction->line;
}

// Whether each lies in its own arm of a branch, so that no thread passes both in one turn of any loop.
bool are_alternatives(const WaiterGroup& group, const WaiterGroup& other) {
  const std::vector<const Op*> ours = group.first->site.path();
  const std::vector<const Op*> theirs = other.first->site.path();
  const auto [a, b] = std::ranges::mismatch(ours, theirs);
  if (a == ours.end() || b == theirs.end() || (*a)->info->function != (*b)->info->function) return false;
  const FlowGraph& flow = (*a)->info->routine->flow;
  const auto [first, last] =
      std::minmax({flow.block_of[(*a)->info->index()], flow.block_of[(*b)->info->index()]});
  std::set<uint32_t> reached{first};
  for (uint32_t block = first; block < last; ++block) {
    if (reached.contains(block))
      reached.insert(flow.blocks[block].successors.begin(), flow.blocks[block].successors.end());
  }
  return !reached.contains(last);
}

// A device counts warps at a barrier, whatever their instruction.
bool works_on_a_device(const BadSync& sync, const std::vector<WaiterGroup>& groups) {
  std::set<uint32_t> warps;
  return std::ranges::all_of(sync.waiters,
                             [&](const Stop::Waiter& it) { return warps.insert(it.site.warp).second; }) &&
         std::ranges::all_of(std::span(groups).subspan(1),
                             [&](const WaiterGroup& it) { return are_alternatives(groups.front(), it); });
}

std::optional<Finding> explain_split(const BadSync& sync) {
  const std::vector<WaiterGroup> groups = groups_of(sync);
  if (groups.size() < 2 || std::ranges::none_of(groups, is_aligned)) return std::nullopt;
  const WaiterGroup* skipped = &groups.front();
  uint64_t threads = 0;
  for (const WaiterGroup& group : groups) {
    if (&group != skipped && is_skipped(group, *skipped)) skipped = &group;
    threads += group.threads;
  }
  Finding finding = finding_at(FindingKind::Barrier, skipped->first->site, skipped->first->lanes.first());
  finding.message =
      fmt::format("{} of the block's {} threads wait at this barrier, and the others at another",
                  skipped->threads, threads);
  finding.hint =
      "all threads of a block must reach the same __syncthreads(): move it out of the branch, or give the "
      "loop one count for all";
  if (works_on_a_device(sync, groups)) {
    finding.severity = Severity::Warning;
    finding.hint =
        "whole warps take each side, which a device lets pass, though CUDA does not promise it: move the "
        "__syncthreads() out of the branch, or use __barrier_sync(0)";
  }
  for (const WaiterGroup& group : groups) {
    if (&group == skipped) continue;
    finding.related.push_back({"waiter",
                               fmt::format("waiting here: {}, from {}", count_of(group.threads, "thread"),
                                           thread_text(group.first->site, group.first->lanes.first())),
                               group.place});
  }
  return finding;
}

// ---- Masks ----

std::string name_of_collective(const Site& site) {
  const OpInfo& info = *site.op->info;
  if (info.is(Opcode::BarWarp) && !info.glue) return "__syncwarp()";
  return info.is(Opcode::Shfl) ? "a shuffle" : fmt::format("{}.sync", info.name());
}

std::string lanes_text(LaneMask lanes) {
  return lanes.count() == 1 ? fmt::format("lane {}", lanes.first())
                            : fmt::format("lanes {:#010x}", lanes.bits);
}

bool has_effect(const OpInfo& info) {
  if (info.memory && (info.memory->space == ptx::Space::Local || info.memory->space == ptx::Space::Param))
    return false;
  return info.writes_memory() || info.is(Opcode::Call);
}

// Lanes that return early are not missing, even if they have some work to finish first. Those that branch
// around the instruction, and go on with the code that follows it, are.
bool went_around(const BadSync& sync) {
  const std::vector<const Op*> path = sync.site.path();
  const auto skipped = std::ranges::find(path, sync.elsewhere->info->function,
                                         [](const Op* op) { return op->info->function; });
  if (skipped == path.end()) return false;
  const Routine& routine = *(*skipped)->info->routine;
  const uint32_t op = (*skipped)->info->index();
  const std::optional<uint32_t> join = routine.flow.join_of(op, sync.elsewhere->info->index());
  return join && !routine.flow.dominates(op, *join) &&
         std::ranges::any_of(routine.flow.reach(*join),
                             [&](uint32_t each) { return has_effect(routine.infos[each]); });
}

std::optional<Finding> explain_mask(const BadSync& sync) {
  if (sync.kind == BadSync::Kind::Absent && !went_around(sync)) return std::nullopt;
  Finding finding = finding_at(FindingKind::Barrier, sync.site, sync.lane);
  finding.message = fmt::format("lane {} calls {} with the mask {:#010x}, ", sync.lane,
                                name_of_collective(sync.site), sync.mask.bits);
  finding.hint =
      "the mask must name exactly the lanes that make the call: take it from a __ballot_sync() of the "
      "condition, before branching";
  if (sync.kind == BadSync::Kind::OutsideMask) {
    finding.message += "which does not name it";
  } else if (sync.kind == BadSync::Kind::UnequalMasks) {
    finding.message += fmt::format("but lane {} gives {:#010x}", sync.others.first(), sync.other_mask.bits);
    finding.hint = "all the lanes that a mask names must give that same mask";
  } else {
    finding.message += fmt::format("but {} branched around it", lanes_text(sync.others));
  }
  return finding;
}

}  // namespace

std::optional<Finding> explain(const BadSync& sync) {
  return sync.kind == BadSync::Kind::SplitBarrier ? explain_split(sync) : explain_mask(sync);
}

namespace {

class BarrierCheck final : public ListensAs<IncidentListener> {
 public:
  explicit BarrierCheck(FindingSink& sink) : sink_(sink) {}

  // Races and unwritten data follow from a bad barrier or mask, often before it shows. So it comes first,
  // unless a bad access came before it.
  void on_incidents(std::span<const AnyIncident* const> incidents) override;
  void on_bad_sync(const BadSync& sync) override;

 private:
  void report(const BadSync& sync);

  FindingSink& sink_;
  size_t reported_early_ = 0;
};

void BarrierCheck::on_incidents(std::span<const AnyIncident* const> incidents) {
  reported_early_ = 0;
  for (const AnyIncident* incident : incidents) {
    if (std::holds_alternative<BadAccess>(*incident)) return;
    if (const auto* sync = std::get_if<BadSync>(incident)) {
      report(*sync);
      ++reported_early_;
    }
  }
}

void BarrierCheck::on_bad_sync(const BadSync& sync) {
  if (reported_early_ == 0) return report(sync);
  --reported_early_;
}

void BarrierCheck::report(const BadSync& sync) {
  std::optional<Finding> finding = explain(sync);
  if (!finding) return;
  finding->count = sync.count;
  finding->related.push_back(launch_note(*sync.site.launch));
  sink_.add(*std::move(finding));
}

}  // namespace

std::unique_ptr<Listener> make_barrier_check(const KindSet& /*kinds*/, FindingSink& sink) {
  return std::make_unique<BarrierCheck>(sink);
}

}  // namespace ptxemu
