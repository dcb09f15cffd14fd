// Conflicts between accesses that the memory model calls strong, and so no race. Some are bugs all the same.
#include <algorithm>

#include "emulator/checks/race/comparison.h"

namespace ptxemu::race {

// PTX ISA, "Causality Order": a strong write comes before whatever follows a strong read that saw it,
// fence or no fence. So the block that draws the last ticket may clear the counter with a plain store.
bool Comparison::is_observed(const Cell& cell, Stamp write) const {
  return std::ranges::any_of(
      std::array{kOldRead, kNewRead, kOldStrongWrite, kNewStrongWrite}, [&](Plane plane) {
        const Stamp read = cell[plane];
        if (!read || !launch_.accessors[read.accessor()].role.observes) return false;
        // The time advances after each strong write. So a read saw the write if it has a later time, or is
        // the same atomic instruction.
        const bool after = read.time() > write.time() || read.bits / kWarpSize == write.bits / kWarpSize;
        return after && (hb_.is_own_warp(read) || hb_.knows(read, cell.lane, true));
      });
}

// The memory model calls volatile accesses strong. But when lanes pass data to each other that way, and
// neither waits, only lockstep could make it work.
bool Comparison::assumes_lockstep(const Cell& cell, Stamp earlier, const Accessor& other) const {
  if (!accessor_.role.is_volatile || !other.role.is_volatile || accessor_.kind == other.kind) return false;
  const Role& reader = accessor_.kind == AccessKind::Read ? accessor_.role : other.role;
  return !reader.polls && !reader.is_flag && hb_.is_own_warp(earlier) &&
         !hb_.has_polled_since(earlier, cell.lane);
}

// A volatile access that is no flag carries data. If one thread has waited for a word that the other's block
// has set, they meant to hand that data over.
bool Comparison::is_handed_over(const Cell& cell, Stamp earlier, const Accessor& other) const {
  const auto is_data = [](const Role& role) { return role.is_volatile && !role.polls && !role.is_flag; };
  if (!is_data(accessor_.role) || !is_data(other.role) || launch_.record.is_flag(host(cell))) return false;
  // What a later store has replaced is handed to nobody.
  if (other.kind != AccessKind::Read &&
      std::max(cell[kOldStrongWrite].time(), cell[kNewStrongWrite].time()) > earlier.time())
    return false;
  const LatestSync& consumer = launch_.record.of(hb_.warp().cta);
  const LatestSync& producer = launch_.record.of(launch_.order.cta_at(earlier.time()));
  return consumer.awaited_word != nullptr &&
         std::ranges::count(producer.words_set, consumer.awaited_word) != 0 &&
         (&consumer != &producer || consumer.awaiting_warp == hb_.warp().index);
}

// Both are within each other's scopes. Empty if all is well.
std::optional<Verdict> Comparison::judge_strong(const Cell& cell, Stamp earlier,
                                                const Accessor& other) const {
  if (assumes_lockstep(cell, earlier, other)) return Verdict{};
  if (accessor_.role.is_test || other.role.is_test) return Verdict{.excuse = Excuse::OnlyATest};
  if (!accessor_.role.is_volatile && !other.role.is_volatile) return std::nullopt;
  if (is_handed_over(cell, earlier, other)) {
    // A device keeps a volatile access behind the loop that waits for a flag, though the manual asks for a
    // fence.
    const bool is_released = hb_.has_observed(earlier, cell.lane, other.kind == AccessKind::Read);
    const bool is_in_order = shared_ && hb_.is_own_warp(earlier);
    if (!is_in_order && (!is_released || accessor_.is_locked)) return Verdict{};
    return Verdict{.excuse = Excuse::VolatileAfterFlag};
  }
  // Nothing in the kernel looks at it, so it is no flag, and which write comes last decides the result.
  if (is_observable_ || other.kind == AccessKind::Read || accessor_.kind == AccessKind::Read)
    return std::nullopt;
  if (accessor_.is_locked != other.is_locked) return Verdict{MissingSync::Lock};
  return accessor_.kind != other.kind ? std::optional(Verdict{MissingSync::Atomic}) : std::nullopt;
}

}  // namespace ptxemu::race
