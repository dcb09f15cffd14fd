// How poison moves through the ops that stay in registers, by their dataflow.
#include <bit>

#include "emulator/common/float_format.h"
#include "emulator/machine/poison/byte_trials.h"
#include "emulator/machine/poison/float_poison.h"
#include "emulator/machine/poison/integer_poison.h"
#include "emulator/machine/poison/matrix_flow.h"
#include "emulator/machine/poison/peers.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using enum Dependence::Kind;

LaneOperands operands_of(const Step& step, unsigned lane) {
  LaneOperands operands{.lane = lane, .shuffled_from = step.warp.source_lanes()[lane]};
  for (size_t i = 0; i < step.sources.size(); ++i)
    operands.sources.push_back({step.info.sources[i].type, step.sources[i][lane]});
  for (const Value& result : step.info.results) operands.results.push_back(result.type);
  return operands;
}

// Moves, selections and permutations: poison goes where its bytes go.
void follow_bytes(Step& step) {
  const size_t selector = step.info.data_sources();
  for_all_peers(step, step.poisoned(), selector < step.sources.size() ? &step.sources[selector] : nullptr,
                [&](const Peers& peers) {
                  const LaneOperands operands = operands_of(step, peers.lane());
                  for (size_t r = 0; r < step.results.size(); ++r) {
                    Poison gathered;
                    for (const auto& [kind, source, from, to, lanes] : dependences(step.info, operands, r)) {
                      Poison poison = peers.source_poison(source);
                      if (kind == Steers && poison.taint >= Taint::Unwritten)
                        return peers.spoil_results(poison);
                      const uint64_t bits = poison.bits() & from.bits();
                      if (kind == Steers || bits == 0) continue;
                      gathered.merge(std::move(poison).on_bits(
                          kind == Copies ? bits >> 8 * from.offset << 8 * to.offset : to.bits()));
                    }
                    peers.give(r, gathered);
                  }
                });
}

// nvcc shifts a value and widens it with one mul.wide by a power of two.
uint64_t carried(const OpInfo& info, uint64_t bits) {
  const Value& factor = info.sources.back();
  const bool shifts = info.is(Opcode::Mul) && !ptx::is_signed(info.type) && factor.is_literal() &&
                      std::has_single_bit(factor.literal);
  return shifts ? bits * factor.literal : bits | -bits;
}

// The bits of the first result that the sources with at least this taint reach.
uint64_t spoiled_bits(const Step& step, unsigned lane, std::span<const PoisonedDatum> sources, Taint least) {
  const unsigned size = bytes_of(step.info.results.front());
  uint64_t reach = 0;
  for (const auto& [kind, source, from, to, lanes] : dependences(step.info, operands_of(step, lane), 0)) {
    const Poison& poison = sources[source].poison;
    if (poison.taint < least || (poison.bytes & from.mask()) == 0) continue;
    reach |= step.info.carries_upward() ? carried(step.info, poison.bits())
             : to.size == size          ? UINT64_MAX
                                        : to.bits();
  }
  return reach;
}

// A clamp keeps an undefined integer only where it does not bind. Any other decision drops it.
void compute_undefined(const Step& step, const Peers& peers, std::span<const PoisonedDatum> sources) {
  const auto from =
      std::ranges::find(sources, Taint::Undefined, [](const auto& it) { return it.poison.taint; });
  if (step.info.is(Opcode::Min, Opcode::Max)) {
    const uint64_t result = step.results[0][peers.lane()];
    if (from->bits == result && std::ranges::count(sources, result, &Datum::bits) == 1)
      peers.give(0, from->poison);
  } else if (!step.info.decides() && step.info.results.front().width != Width::Predicate) {
    const uint64_t reach = spoiled_bits(step, peers.lane(), sources, Taint::Undefined);
    peers.give(0, from->poison.on(bytes_over(reach) & all_bytes(step.info.results.front())));
  }
}

void compute(Step& step) {
  const OpInfo& info = step.info;
  const Value& result = info.results.front();
  const bool floating = ptx::is_float(result.type) && step.policy.non_finite;
  LaneMask lanes = step.poisoned() | step.flushable;
  LaneMask non_finite;
  Lanes<uint64_t> traits;
  if (floating) {
    lanes |= non_finite = non_finite_lanes(result.type, step.results[0]);
    float_traits(step, traits);
    // Counted whatever the sources hold, so that compiled code can keep the same count.
    for (const unsigned lane : step.flushable& step.lanes) {
      if (numerics::kF32.is_zero(step.results[0][lane])) step.take_flush();
    }
  }
  const bool chooses = !floating && info.is(Opcode::Min, Opcode::Max);
  for (unsigned lane = 0; chooses && lane < kWarpSize; ++lane) {
    traits[lane] = 0;
    for (const Lanes<uint64_t>& source : step.sources)
      traits[lane] = 2 * traits[lane] + (source[lane] == step.results[0][lane] ? 1 : 0);
  }

  for_all_peers(step, lanes & step.lanes, floating || chooses ? &traits : nullptr, [&](const Peers& peers) {
    const unsigned lane = peers.lane();
    std::array<PoisonedDatum, Op::kSlots> pool;
    const std::span sources(pool.data(), step.sources.size());
    for (size_t s = 0; s < sources.size(); ++s)
      sources[s] = {{info.sources[s].type, step.sources[s][lane]}, peers.source_poison(s)};
    const auto taint_of = [](const PoisonedDatum& source) { return source.poison.taint; };
    const Taint taint =
        sources.empty() ? Taint::None : taint_of(*std::ranges::max_element(sources, {}, taint_of));

    if (floating && taint < Taint::Unwritten)
      return peers.give(0, float_poison(step, lane, {result.type, step.results[0][lane]}, sources));
    if (taint == Taint::Undefined) return compute_undefined(step, peers, sources);
    if (floating && non_finite.has(lane)) step.warp.cta().outcome().repeats.spoiled_births.insert(&step.op);
    const uint64_t reach =
        taint >= Taint::Unwritten ? spoiled_bits(step, lane, sources, Taint::Unwritten) : 0;
    Poison worst;
    for (PoisonedDatum& source : sources) worst.merge(std::move(source.poison));
    if (taint >= Taint::Unwritten) {
      peers.spoil_results(worst, reach);
    } else if (taint == Taint::Infinity && !info.decides() && !is_exponential(worst)) {
      peers.give(0, worst.on(all_bytes(result)));
    }
  });
}

Poison offered(const Step& step, unsigned lane) {
  const Rendezvous* rendezvous = step.warp.rendezvous();
  return rendezvous != nullptr ? rendezvous->poisons[lane] : step.source_poison(0, lane);
}

LaneMask present_lanes(const Step& step) {
  return step.warp.rendezvous() != nullptr ? step.warp.rendezvous()->lanes : step.lanes;
}

// Shuffles, votes, matches and reductions. Only their first source crosses lanes.
void exchange(Step& step) {
  if (step.sources.empty()) return;
  const Dependences all = dependences(step.info, operands_of(step, step.lanes.first()), 0);
  const LaneMask present = present_lanes(step);
  LaneMask unwritten;
  for (const unsigned from : all.front().kind == Computes ? present : LaneMask{})
    unwritten |= offered(step, from).taint >= Taint::Unwritten ? LaneMask::only(from) : LaneMask{};

  // Most lanes take a clean value from a lane that is there.
  const LaneMask odd = step.warp.rendezvous() != nullptr ? LaneMask::all() : step.poisoned(0) | ~present;
  LaneMask steered;
  for (size_t source = 1; source < step.sources.size(); ++source) steered |= step.poisoned(source);
  for (const unsigned lane : step.lanes) {
    const Peers alone(step, LaneMask::only(lane));
    const LaneMask read = lanes_read(step.info, step.sources.back()[lane], step.warp.source_lanes()[lane]);
    if (!(read & odd) && !steered.has(lane)) continue;
    if (const Poison steering = all.size() > 1 ? alone.worst_source(all[1].source) : Poison{};
        steering.taint >= Taint::Unwritten) {
      alone.spoil_results(steering);
    } else if (all.front().kind == Computes) {
      for (const unsigned from : read& unwritten) alone.spoil_results(offered(step, from));
    } else if (read & present) {
      step.give(0, lane, offered(step, read.first()));
    } else if (step.policy.unwritten) {
      step.give(0, lane, step.bear(Taint::Unwritten, all.front().to.mask(), lane));
    }
  }
}

// The math library answers a domain error with a constant. That is a birth, if the arguments were sound.
void answer(Step& step) {
  const OpInfo& info = step.info;
  const ptx::Type type = *info.library_answer;
  const bool high_word = type == ptx::Type::F64 && info.results.front().width == Width::Word;
  Lanes<uint64_t> answers;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    answers[lane] = step.results[0][lane] << (high_word ? 32 : 0);
  const LaneMask lanes = non_finite_lanes(type, answers) & step.lanes;
  if (!lanes) return;

  std::vector<Lanes<uint64_t>> values(info.arguments.size());
  step.forget_witnesses();
  for (size_t i = 0; i < values.size(); ++i) {
    const auto source = std::ranges::find(info.sources, info.arguments[i].reg, &Value::reg);
    if (source == info.sources.end()) {
      step.warp.read(info.arguments[i], values[i]);
    } else {
      values[i] = step.sources[source - info.sources.begin()];  // the result may have replaced it
    }
    step.add_witness(info.arguments[i], values[i]);
  }
  std::vector<PoisonedDatum> arguments(values.size());
  for (const unsigned lane : lanes) {
    // A selection that passed over the constant has only moved a value along.
    const unsigned chosen = info.dataflow() == Dataflow::Select && step.sources[2][lane] == 0 ? 1 : 0;
    if (info.dataflow() == Dataflow::Select && (info.answering_sources >> chosen & 1) == 0) continue;
    Poison worst = Peers(step, LaneMask::only(lane)).worst_source();
    for (size_t i = 0; i < values.size(); ++i) {
      arguments[i] = {{info.arguments[i].type, values[i][lane]}, step.poison_of(info.arguments[i], lane)};
      worst.merge(arguments[i].poison);
    }
    if (worst.taint >= Taint::Unwritten) step.warp.cta().outcome().repeats.spoiled_births.insert(&step.op);
    const Poison poison = worst.taint >= Taint::Unwritten
                              ? step.spoiled(worst, UINT8_MAX, lane)
                              : float_poison(step, lane, {type, answers[lane]}, arguments);
    step.give(0, lane, poison.on(all_bytes(info.results.front())));
  }
}

}  // namespace

void move_poison(Step& step) {
  if (step.results.empty() || !step.lanes) return;
  switch (step.info.dataflow()) {
    case Dataflow::Copy:
    case Dataflow::Select:
    case Dataflow::Bytewise: is_exact(step.info) ? follow_bytes(step) : trace_bytes(step); break;
    case Dataflow::Compute: compute(step); break;
    case Dataflow::CrossLane:
      if (step.info.matrix) return move_matrix_poison(step);
      exchange(step);
      break;
    default: break;
  }
  if (step.info.library_answer) answer(step);
  if (step.info.unwatched != nullptr) bear_undefined(step);
}

}  // namespace ptxemu
