// How poison moves through the ops that stay in registers, by their dataflow.
#include <bit>

#include "emulator/common/float_format.h"
#include "emulator/machine/poison/byte_trials.h"
#include "emulator/machine/poison/float_poison.h"
#include "emulator/machine/poison/matrix_flow.h"
#include "emulator/machine/poison/peers.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using ptx::Dataflow;

// The sources' bytes, end to end, are the results' bytes.
void copy(Step& step) {
  for_all_peers(step, step.poisoned(), nullptr, [&](const Peers& peers) {
    unsigned result_start = 0;
    for (size_t r = 0; r < step.results.size(); ++r) {
      const unsigned result_bytes = bytes_of(step.info.results[r]);
      Poison gathered;
      unsigned source_start = 0;
      for (size_t s = 0; s < step.sources.size(); ++s) {
        Poison poison = peers.source_poison(s);
        if (source_start < result_start + result_bytes && result_start < source_start + sizeof(uint64_t)) {
          const uint64_t bits = source_start < result_start
                                    ? poison.bits() >> (result_start - source_start) * 8
                                    : poison.bits() << (source_start - result_start) * 8;
          gathered.merge(std::move(poison).on_bits(bits & low_bits(result_bytes * 8)));
        }
        source_start += bytes_of(step.info.sources[s]);
      }
      peers.give(r, gathered);
      result_start += result_bytes;
    }
  });
}

// selp is too common for trials.
void select(Step& step) {
  for_all_peers(step, step.poisoned(), &step.sources[2], [&](const Peers& peers) {
    if (const Poison selector = peers.source_poison(2); selector.taint >= Taint::Unwritten) {
      peers.spoil_results(selector);
    } else {
      peers.give(0, peers.source_poison(step.sources[2][peers.lane()] != 0 ? 0 : 1));
    }
  });
}

// nvcc shifts a value and widens it with one mul.wide by a power of two.
std::optional<unsigned> shift_in(const OpInfo& info) {
  const ptx::Instruction& instruction = *info.instruction;
  if (instruction.opcode != "mul" || ptx::is_signed(instruction.type())) return {};
  const ptx::Operand& factor = instruction.operands.back();
  if (factor.kind != ptx::Operand::Kind::Integer || !std::has_single_bit(factor.value)) return {};
  return std::countr_zero(factor.value);
}

// Packed floats do not mix, and carries go upward only.
uint64_t bits_spoiled(const Step& step, const Poison& cause) {
  const ptx::Type type = step.info.results.front().type;
  if (step.info.traits.carries_upward) {
    const std::optional<unsigned> shift = shift_in(step.info);
    return shift ? cause.bits() << *shift : cause.bits() | -cause.bits();
  }
  if (!ptx::is_float(type) || step.info.sources.front().type != type) return UINT64_MAX;
  const FloatLayout layout(type);
  uint8_t bytes = 0;
  for (unsigned i = 0; i < layout.count; ++i)
    bytes |= (cause.bytes & layout.bytes_of(i)) != 0 ? layout.bytes_of(i) : 0;
  return bits_under(bytes);
}

void compute(Step& step) {
  const OpInfo& info = step.info;
  const Value& result = info.results.front();
  const bool floating = ptx::is_float(result.type) && step.policy.non_finite;
  LaneMask lanes = step.poisoned() | step.flushable;
  Lanes<uint64_t> traits;
  if (floating) {
    lanes |= non_finite_lanes(result.type, step.results[0]);
    float_traits(step, traits);
  }

  for_all_peers(step, lanes & step.lanes, floating ? &traits : nullptr, [&](const Peers& peers) {
    const unsigned lane = peers.lane();
    std::array<Datum, Op::kSlots> pool;
    const std::span sources(pool.data(), step.sources.size());
    for (size_t s = 0; s < sources.size(); ++s)
      sources[s] = {step.sources[s][lane], info.sources[s].type, peers.source_poison(s)};
    const auto taint_of = [](const Datum& source) { return source.poison.taint; };
    const Taint taint =
        sources.empty() ? Taint::None : taint_of(*std::ranges::max_element(sources, {}, taint_of));

    if (floating && taint < Taint::Unwritten)
      return peers.give(0, float_poison(step, lane, {step.results[0][lane], result.type}, sources));
    Poison worst;
    uint64_t reach = 0;
    for (Datum& source : sources) {
      if (source.poison.taint >= Taint::Unwritten) reach |= bits_spoiled(step, source.poison);
      worst.merge(std::move(source.poison));
    }
    if (taint >= Taint::Unwritten) {
      peers.spoil_results(worst, reach);
    } else if (taint == Taint::Infinity && !info.traits.decides && !is_exponential(worst)) {
      peers.give(0, worst.on(all_bytes(result)));
    }
  });
}

Poison offered(const Step& step, unsigned lane) {
  const Meeting* meeting = step.warp.meeting();
  return meeting != nullptr ? meeting->poisons[lane] : step.source_poison(0, lane);
}

LaneMask present_lanes(const Step& step) {
  return step.warp.meeting() != nullptr ? step.warp.meeting()->lanes : step.lanes;
}

void shuffle(Step& step) {
  for (const unsigned lane : step.lanes) {
    const unsigned from = step.warp.source_lanes()[lane];
    const Peers alone(step, LaneMask::only(lane));
    if (const Poison steering = alone.worst_source(1); steering.taint >= Taint::Unwritten) {
      alone.spoil_results(steering);
    } else if (present_lanes(step).has(from)) {
      step.give(0, lane, offered(step, from));
    } else if (step.policy.unwritten) {
      step.give(0, lane, step.bear(Taint::Unwritten, byte_mask(4), lane));
    }
  }
}

// Votes, matches and reductions: a lane's result depends on all that it names in its mask.
void gather(Step& step) {
  if (step.sources.empty()) return;
  const bool masked = step.info.instruction->has("sync") && !step.info.instruction->has("aligned");
  for (const unsigned from : present_lanes(step)) {
    const Poison poison = offered(step, from);
    for (const unsigned lane : poison.taint >= Taint::Unwritten ? step.lanes : LaneMask{}) {
      if (!masked || (step.sources.back()[lane] >> from & 1) != 0)
        Peers(step, LaneMask::only(lane)).spoil_results(poison);
    }
  }
}

// The math library answers a domain error with a constant. That is a birth, if the arguments were sound.
void answer(Step& step) {
  const OpInfo& info = step.info;
  const ptx::Type type = *info.traits.library_answer;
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
  std::vector<Datum> arguments(values.size());
  for (const unsigned lane : lanes) {
    // A selection that passed over the constant has only moved a value along.
    const unsigned chosen = info.dataflow == Dataflow::Select && step.sources[2][lane] == 0 ? 1 : 0;
    if (info.dataflow == Dataflow::Select && (info.traits.answering_sources >> chosen & 1) == 0) continue;
    Poison worst = Peers(step, LaneMask::only(lane)).worst_source();
    for (size_t i = 0; i < values.size(); ++i) {
      arguments[i] = {values[i][lane], info.arguments[i].type, step.poison_of(info.arguments[i], lane)};
      worst.merge(arguments[i].poison);
    }
    const Poison poison = worst.taint >= Taint::Unwritten
                              ? step.spoiled(worst, UINT8_MAX, lane)
                              : float_poison(step, lane, {answers[lane], type}, arguments);
    step.give(0, lane, poison.on(all_bytes(info.results.front())));
  }
}

}  // namespace

void move_poison(Step& step) {
  if (step.results.empty() || !step.lanes) return;
  switch (step.info.dataflow) {
    case Dataflow::Copy: copy(step); break;
    case Dataflow::Bytewise: trace_bytes(step); break;
    case Dataflow::Select:
      step.info.sources[2].width == Width::Predicate ? select(step) : trace_bytes(step);
      break;
    case Dataflow::Compute: compute(step); break;
    case Dataflow::CrossLane:
      if (step.info.matrix) return move_matrix_poison(step);
      step.info.instruction->opcode == "shfl" ? shuffle(step) : gather(step);
      break;
    default: break;
  }
  if (step.info.traits.library_answer) answer(step);
}

}  // namespace ptxemu
