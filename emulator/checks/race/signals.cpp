// Order through memory: a strong write leaves what its thread has released, and a strong read picks it up.
//
// A word keeps all that was ever left there. The manual lets a later store break the chain, but whoever
// reuses a flag has been ordered after its earlier use, or is reported for that.
#include <cstring>
#include "emulator/checks/race/order.h"

#include "emulator/common/address_map.h"
#include "emulator/machine/exec/cta.h"

namespace ptxemu::race {
namespace {

// At a grid's barrier each block adds to one word, and the last turns its top bit over.
bool completes_grid_barrier(const AccessEvent& event, unsigned lane) {
  uint32_t count = 0;
  std::memcpy(&count, event.region.storage->data() + event.offset_of(lane), sizeof count);
  const auto added = static_cast<uint32_t>(event.warp.read(event.op.info->sources[1], lane));
  return (count ^ (count + added)) >> 31 != 0;
}

}  // namespace

Signals& Order::signals(unsigned scope) {
  if (scope == kCtaScope) return running_->signals;
  return scope == kClusterScope ? running_->cluster->signals : signals_;
}

void Order::read_signal(WarpKnowledge& warp, unsigned lane, const void* word, Scope scope,
                        unsigned acquired_scopes) {
  for (unsigned each = 0; each <= scope; ++each) {
    const Signals& left = signals(each);
    const auto found = left.empty() ? left.end() : left.find(word);
    if (found == left.end()) continue;
    View& view = warp.lane(lane).view;
    (each < acquired_scopes ? view.known : view.observed[each]) |= found->second;
  }
}

void Order::write_signal(const WarpKnowledge& warp, unsigned lane, const void* word, Scope scope,
                         const Clock& released) {
  for (unsigned each = 0; each <= scope; ++each) {
    if (each != effective(static_cast<Scope>(each))) continue;
    const Clock clock = released ? released : fenced(warp, lane, static_cast<Scope>(each));
    if (!clock) continue;
    signals(each)[word] |= clock;
    any_signal_ = true;
  }
}

// A barrier ends only once its block's loads have their values, and no store starts before the branch that
// leads to it is decided. So a block that sees a flag, fenced or not, may after its own next barrier
// overwrite what the flag's block read before its last one. Thrust's selections in place count on that.
void Order::signal_reads(const AccessEvent& event, const Role& role) {
  CtaKnowledge& cta = *running_;
  if (event.kind == AccessKind::Read && (!role.polls || reads_over_.empty())) return;
  Clock over = cta.reads_signalled;
  if (event.kind == AccessKind::Write) over.advance(agent_key(cta.index, Agent::Cta), cta.last_barrier);
  for (const unsigned lane : event.lanes) {
    const void* word = event.region.storage->data() + event.offset_of(lane);
    if (event.kind == AccessKind::Write) {
      reads_over_[word] = over;
    } else if (const auto found = reads_over_.find(word); found != reads_over_.end()) {
      cta.reads_signalled |= found->second;
    }
  }
}

void Order::signal(const AccessEvent& event, const Role& role, bool observable) {
  WarpKnowledge& warp = running_->warps[event.warp.index()];
  const bool writes = event.kind != AccessKind::Read;
  if (role.polls) {
    warp.polled_at.resize(kWarpSize);
    for (const unsigned lane : event.lanes) warp.polled_at[lane] = now_;
  }
  if (writes) ++now_;
  if (observable && event.kind != AccessKind::Update && role.scope == kGpuScope &&
      event.region.object.allocation)
    signal_reads(event, role);
  const bool leaves = writes && observable && (any_fence_ || role.releases);
  if (!leaves && !(role.observes && any_signal_)) return;

  // Nobody outside the cluster can reach shared memory.
  const Scope scope =
      effective(event.region.object.allocation ? role.scope : std::min(role.scope, kClusterScope));
  const auto for_each_word = [&](unsigned lane, auto visit) {
    const uint64_t offset = event.offset_of(lane);
    for (uint64_t word = offset - offset % sizeof(uint32_t); word < offset + event.bytes;
         word += sizeof(uint32_t))
      visit(event.region.storage->data() + word);
  };
  // A block that is slow to see the barrier open must not learn from those that have come to the next one.
  const bool at_grid_barrier =
      event.region.object.start == kGridWorkspace && role.counts && event.bytes == sizeof(uint32_t);
  // The lanes of an atomic may go in any order, so all of them release before any acquires.
  const Clock common = leaves && role.releases ? common_knowledge(warp) : Clock{};
  for (const unsigned lane : leaves ? event.lanes : LaneMask{}) {
    Clock released = common;
    if (role.releases) {
      warp.add_private(released, lane);
      released.advance(warp.key(Agent::Thread, lane), now_);
    }
    if (!at_grid_barrier) {
      for_each_word(lane, [&](const void* word) { write_signal(warp, lane, word, scope, released); });
      continue;
    }
    grid_arrivals_ |= role.releases ? released : fenced(warp, lane, kGpuScope);
    if (completes_grid_barrier(event, lane))
      for_each_word(lane, [&](const void* word) { write_signal(warp, lane, word, scope, grid_arrivals_); });
  }
  for (const unsigned lane : role.observes ? event.lanes : LaneMask{}) {
    unsigned acquired_scopes = role.acquires ? unsigned{kScopes} : 0;
    // A ticket: after a fence each block counts itself in, and the last reads what the others wrote. The
    // manual wants a second fence, which NVIDIA's own example lacks. Adding zero is only a way to poll.
    if (role.counts && event.warp.read(event.op.info->sources[1], lane) != 0) {
      while (acquired_scopes < kScopes && fenced(warp, lane, static_cast<Scope>(acquired_scopes)))
        ++acquired_scopes;
    }
    for_each_word(lane, [&](const void* word) { read_signal(warp, lane, word, scope, acquired_scopes); });
  }
}

}  // namespace ptxemu::race
