// Instructions that the lanes of a warp execute together: shuffles, votes, matches and reductions.
#include <algorithm>
#include <optional>

#include "emulator/isa/glue.h"
#include "emulator/isa/lanewise.h"
#include "emulator/isa/selection.h"
#include "emulator/machine/exec/cta.h"
#include "emulator/machine/exec/sync_errors.h"
#include "numerics/compare.h"

namespace ptxemu::isa {
namespace {

// The lanes that take part, and each one's first source.
template <class C>
struct Gathering {
  const Lanes<C>& values;
  LaneMask present;
  const Lanes<uint32_t>& members;

  LaneMask peers(unsigned lane) const { return present & LaneMask{members[lane]}; }
};

// Waits until every lane that the last source names, and that has not exited, has come. `Finish` writes
// the results; it may refuse, and leave the op to a careful step.
template <class T, auto Finish, VectorIsa kIsa = VectorIsa::Baseline, bool kOrdersMemory = false>
const Op* collective(Warp& warp, const Op* op) {
  using C = CellOf<T>;
  const OpInfo& info = *op->info;
  const auto& members = warp.at<Lanes<uint32_t>>(info.sources.back().slot);
  const Rendezvous* rendezvous = warp.rendezvous();
  Lanes<C> values;
  if (rendezvous != nullptr) [[unlikely]] {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = static_cast<C>(rendezvous->values[lane]);
  } else {
    if (const LaneMask absent = warp.live() - warp.active()) {
      uint32_t named = 0;
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        named |= members[lane] & spread<uint32_t>(warp.active(), lane);
      if (absent & LaneMask{named}) return warp.wait_for_members(op, members);
    }
    const Source<T> offered(warp, info.sources.front().slot);
    for (unsigned lane = 0; lane < kWarpSize; ++lane) values[lane] = offered[lane];
  }
  if (rendezvous != nullptr || !masks_agree<kIsa>(warp.active(), members) ||
      !warp.cta().context().access_listeners.empty()) [[unlikely]] {
    review_collective(warp, *op, members, kOrdersMemory);
  } else {
    warp.log_meeting(warp.active(), kOrdersMemory);
  }
  if (!Finish(warp, op,
              Gathering<C>{values, rendezvous != nullptr ? rendezvous->lanes : warp.active(), members})) {
    return warp.trip(op);
  }
  return rendezvous != nullptr ? warp.park(op + 1) : warp.go_to(op + 1);
}

// Writes `result(peers, lane)` for each active lane. A pair gives two results.
template <class C, class Result>
bool for_each_lane(Warp& warp, const Op* op, const Gathering<C>& all, Result result) {
  const std::vector<Value>& results = op->info->results;
  for (const unsigned lane : warp.active()) {
    const auto [first, second] = result(all.peers(lane), lane);
    warp.write(results[0], lane, first);
    if (results.size() > 1) warp.write(results[1], lane, second);
  }
  return true;
}

// The same for results that all peers share, which are worked out once for each mask.
template <class C, class Result>
bool for_each_group(Warp& warp, const Op* op, const Gathering<C>& all, Result result) {
  std::optional<LaneMask> group;
  std::pair<uint32_t, bool> shared;
  return for_each_lane(warp, op, all, [&](LaneMask peers, unsigned) {
    if (group != peers) shared = result(group.emplace(peers));
    return shared;
  });
}

enum class Shuffle : uint8_t { Up, Down, Butterfly, Index };

template <Shuffle kMode, VectorIsa kIsa>
bool shuffle(Warp& warp, const Op* op, const Gathering<uint32_t>& all) {
  const size_t results = op->info->results.size();
  const Source<uint32_t> amounts(warp, op->slots[results + 1]);
  const Source<uint32_t> bounds(warp, op->slots[results + 2]);
  Lanes<uint32_t> from;
  Lanes<uint32_t> in_range;
  for (int32_t lane = 0; lane < int32_t{kWarpSize}; ++lane) {
    const auto amount = static_cast<int32_t>(amounts[lane] & 31);
    const auto segment = static_cast<int32_t>(bounds[lane] >> 8 & 31);
    const int32_t limit = (lane & segment) | (static_cast<int32_t>(bounds[lane] & 31) & ~segment);
    const int32_t wanted = kMode == Shuffle::Up          ? lane - amount
                           : kMode == Shuffle::Down      ? lane + amount
                           : kMode == Shuffle::Butterfly ? lane ^ amount
                                                         : (lane & segment) | (amount & ~segment);
    const bool valid = kMode == Shuffle::Up ? wanted >= limit : wanted <= limit;
    from[lane] = valid ? wanted : lane;
    in_range[lane] = 0U - valid;
  }
  Lanes<uint32_t> result;
  Vectors<kIsa>::permute(all.values, from, result);

  // What an absent lane gives is undefined, so it counts as unwritten.
  if (all.present != LaneMask::all()) {
    const PoisonPolicy& policy = warp.cta().context().policy;
    for (const unsigned lane : warp.active()) {
      if (all.present.has(from[lane])) continue;
      if (policy.unwritten && !warp.supervised()) return false;
      fill_bytes(std::as_writable_bytes(std::span(&result[lane], 1)), policy.fill, lane);
    }
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) warp.source_lanes()[lane] = from[lane];
  commit(warp, op, result);
  if (results > 1) commit(warp, op, Vectors<kIsa>::mask_of(in_range), 1);
  return true;
}

template <Shuffle kMode>
struct Shuffling {
  template <VectorIsa kIsa>
  static const Op* run(Warp& warp, const Op* op) {
    return collective<uint32_t, shuffle<kMode, kIsa>, kIsa>(warp, op);
  }
};

enum class Vote : uint8_t { All, Any, Uniform, Ballot };

bool vote(Warp& warp, const Op* op, const Gathering<uint32_t>& all) {
  LaneMask ayes;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    ayes.bits |= (0U - all.values[lane]) & kLaneBit<uint32_t>[lane];
  const auto mode = static_cast<Vote>(op->mode);
  Lanes<uint32_t> ballots;
  LaneMask every;
  LaneMask none;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    ballots[lane] = (ayes & all.peers(lane)).bits;
    every.bits |= (0U - (ballots[lane] == all.peers(lane).bits)) & kLaneBit<uint32_t>[lane];
    none.bits |= (0U - (ballots[lane] == 0)) & kLaneBit<uint32_t>[lane];
  }
  if (mode == Vote::Ballot) {
    commit(warp, op, ballots);
  } else {
    commit(warp, op, mode == Vote::All ? every : mode == Vote::Any ? ~none : every | none);
  }
  return true;
}

template <class C>
LaneMask holders(const Gathering<C>& all, C value) {
  LaneMask equal;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    equal.bits |= (0U - (all.values[lane] == value)) & kLaneBit<uint32_t>[lane];
  return equal;
}

template <class C>
bool match_any(Warp& warp, const Op* op, const Gathering<C>& all) {
  return for_each_lane(warp, op, all, [&](LaneMask peers, unsigned lane) {
    return std::pair((peers & holders(all, all.values[lane])).bits, false);
  });
}

template <class C>
bool match_all(Warp& warp, const Op* op, const Gathering<C>& all) {
  return for_each_group(warp, op, all, [&](LaneMask peers) {
    const bool same = !peers || !(peers - holders(all, all.values[peers.first()]));
    return std::pair(same ? peers.bits : 0, same);
  });
}

enum class Reduction : uint8_t { Add, Min, Max, And, Or, Xor };

template <class T>
constexpr uint32_t combine(Reduction reduction, uint32_t a, uint32_t b) {
  switch (reduction) {
    case Reduction::Add: return a + b;
    case Reduction::Min: return std::min<T>(a, b);
    case Reduction::Max: return std::max<T>(a, b);
    case Reduction::And: return a & b;
    case Reduction::Or: return a | b;
    default: return a ^ b;
  }
}

template <class T>
bool reduce(Warp& warp, const Op* op, const Gathering<uint32_t>& all) {
  return for_each_group(warp, op, all, [&](LaneMask peers) {
    std::optional<uint32_t> total;
    for (const unsigned lane : peers) {
      total =
          total ? combine<T>(static_cast<Reduction>(op->mode), *total, all.values[lane]) : all.values[lane];
    }
    return std::pair(total.value_or(0), false);
  });
}

bool reduce_floats(Warp& warp, const Op* op, const Gathering<uint32_t>& all) {
  using numerics::kF32;
  const ptx::Instruction& instruction = *op->info->instruction;
  const uint32_t kept = instruction.has("abs") ? kF32.sign_bit() - 1 : UINT32_MAX;
  const numerics::MinMaxMode mode{.nan_wins = instruction.has("NaN")};
  const auto pick = op->info->combine == Combine::Min ? numerics::min : numerics::max;
  return for_each_group(warp, op, all, [&](LaneMask peers) {
    uint32_t total = peers ? all.values[peers.first()] & kept : 0;
    for (const unsigned lane : peers) total = pick(kF32, total, all.values[lane] & kept, mode);
    return std::pair(total, false);
  });
}

bool elect(Warp& warp, const Op* op, const Gathering<uint32_t>& all) {
  return for_each_lane(warp, op, all, [](LaneMask peers, unsigned lane) {
    return std::pair(peers.first(), peers.first() == lane);
  });
}

bool synchronise(Warp& /*warp*/, const Op* /*op*/, const Gathering<uint32_t>& /*all*/) { return true; }

const Op* active_mask(Warp& warp, const Op* op) {
  Lanes<uint32_t> result;
  result.fill(warp.active().bits);
  commit(warp, op, result);
  return op + 1;
}

// ---- Selectors ----

Semantics select_shfl(Selection& selection) {
  if (!selection.take("sync")) return {};
  switch (static_cast<Shuffle>(selection.take_one_of({"up", "down", "bfly", "idx"}))) {
    case Shuffle::Up: return vectorised<Shuffling<Shuffle::Up>>();
    case Shuffle::Down: return vectorised<Shuffling<Shuffle::Down>>();
    case Shuffle::Butterfly: return vectorised<Shuffling<Shuffle::Butterfly>>();
    default: return vectorised<Shuffling<Shuffle::Index>>();
  }
}

Semantics select_vote(Selection& selection) {
  if (!selection.take("sync")) return {};
  return vectorised<collective<bool, vote>>(selection.take_one_of({"all", "any", "uni", "ballot"}));
}

Semantics select_match(Selection& selection) {
  selection.take("sync");
  const bool any = selection.take_one_of({"any", "all"}) == 0;
  return for_cell(selection.type(), [&]<class C> {
    return any ? vectorised<collective<C, match_any<C>>>() : plain(collective<C, match_all<C>>);
  });
}

Semantics select_redux(Selection& selection) {
  selection.take("sync");
  const int reduction = selection.take_one_of({"add", "min", "max", "and", "or", "xor"});
  if (ptx::is_float(selection.type())) {
    for (const std::string_view flag : {"abs", "NaN"}) selection.take(flag);
    return plain(collective<uint32_t, reduce_floats>);
  }
  return plain(selection.type() == ptx::Type::S32 ? collective<uint32_t, reduce<int32_t>>
                                                  : collective<uint32_t, reduce<uint32_t>>,
               reduction);
}

Semantics select_warp_barrier(Selection& selection) {
  return selection.take("warp") && selection.take("sync") ? warp_barrier() : Semantics{};
}

constexpr Row kRows[] = {
    {Opcode::Shfl, select_shfl},
    {Opcode::Vote, select_vote},
    {Opcode::Match, select_match},
    {Opcode::Redux, select_redux},
    {Opcode::BarWarp, select_warp_barrier},
    {Opcode::Elect,
     [](Selection& selection) {
       return selection.take("sync") ? plain(collective<uint32_t, elect>) : Semantics{};
     }},
    {Opcode::Activemask, [](Selection&) { return plain(active_mask); }},
};

}  // namespace

Semantics warp_barrier() {
  return vectorised<collective<uint32_t, synchronise, VectorIsa::Baseline, true>>();
}

Family collective_family() { return kRows; }

}  // namespace ptxemu::isa
