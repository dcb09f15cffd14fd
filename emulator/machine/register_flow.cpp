// How poison moves through the ops that stay in registers, by their dataflow.
#include <bit>

#include "emulator/machine/float_format.h"
#include "emulator/machine/float_poison.h"
#include "emulator/machine/matrix_flow.h"
#include "emulator/machine/step.h"

namespace ptxemu {
namespace {

using ptx::Dataflow;

uint8_t all_bytes(const Value& value) {
  return byte_mask(value.width == Width::Predicate ? 1 : 4 * cells_of(value.width));
}

LaneMask poisoned_lanes(const Step& step) {
  LaneMask lanes;
  for (size_t i = 0; i < step.sources.size(); ++i) lanes |= step.poisoned(i);
  return lanes;
}

Poison worst_source(const Step& step, unsigned lane, size_t first = 0) {
  Poison worst;
  for (size_t i = first; i < step.sources.size(); ++i) {
    if (step.poisoned(i).has(lane)) worst.merge(step.source_poison(i, lane));
  }
  return worst;
}

void spoil_results(Step& step, unsigned lane, const Poison& cause, uint8_t bytes = UINT8_MAX) {
  for (size_t i = 0; i < step.results.size(); ++i) {
    const Value& result = step.info.results[i];
    step.give(i, lane,
              step.spoiled(cause, result.width == Width::Predicate ? 1 : all_bytes(result) & bytes, lane));
  }
}

// The sources' bytes, end to end, are the results' bytes.
void copy(Step& step) {
  for (const unsigned lane : poisoned_lanes(step)) {
    unsigned result_start = 0;
    for (size_t r = 0; r < step.results.size(); ++r) {
      const unsigned result_bytes = bytes_of(step.info.results[r]);
      Poison gathered;
      unsigned source_start = 0;
      for (size_t s = 0; s < step.sources.size(); ++s) {
        const Poison poison = step.source_poison(s, lane);
        gathered.merge(
            poison.on(uint64_t{poison.bytes} << source_start >> result_start & byte_mask(result_bytes)));
        source_start += bytes_of(step.info.sources[s]);
      }
      step.give(r, lane, std::move(gathered));
      result_start += result_bytes;
    }
  }
}

uint64_t bits_under(uint8_t bytes) {
  uint64_t bits = 0;
  for (unsigned i = 0; i < 8; ++i) bits |= (bytes >> i & 1) != 0 ? uint64_t{0xff} << i * 8 : 0;
  return bits;
}

uint8_t bytes_touched(uint64_t bits) {
  uint8_t bytes = 0;
  for (unsigned i = 0; i < 8; ++i) bytes |= (bits >> i * 8 & 0xff) != 0 ? 1U << i : 0;
  return bytes;
}

// Which bytes of a mask, shift, permutation or selection depend on the poisoned ones? The op's own handler
// knows: run it with those bytes all zeros and all ones, in every combination, and see what changes.
void trace_bytes(Step& step) {
  constexpr size_t kMostVaried = 3;
  const OpInfo& info = step.info;
  const size_t data_sources = std::min({size_t{info.traits.data_sources}, step.sources.size(), kMostVaried});
  std::array<size_t, kMostVaried> varied{};
  std::array<Lanes<uint64_t>, kMostVaried> unknown{};
  size_t count = 0;
  for (size_t s = 0; s < data_sources; ++s) {
    if (!step.poisoned(s)) continue;
    for (const unsigned lane : step.poisoned(s))
      unknown[count][lane] = bits_under(step.source_poison(s, lane).bytes);
    varied[count++] = s;
  }

  Op trial = step.op;
  trial.watch = 0;
  for (uint32_t i = 0; i < step.results.size() + step.sources.size(); ++i)
    trial.slots[i] = {Bank::Scratch, 2 * i};
  const LaneMask lanes = poisoned_lanes(step);
  const auto set_source = [&](size_t s, unsigned lane, uint64_t bits) {
    step.warp.write(trial.slots[step.results.size() + s], info.sources[s].width, lane, bits);
  };
  std::array<Lanes<uint64_t>, 1U << kMostVaried> outcomes;
  for (unsigned ones = 0; count != 0 && ones < 1U << count; ++ones) {
    for (const unsigned lane : lanes) {
      for (size_t s = 0; s < step.sources.size(); ++s) set_source(s, lane, step.sources[s][lane]);
      for (size_t v = 0; v < count; ++v) {
        const uint64_t known = step.sources[varied[v]][lane] & ~unknown[v][lane];
        set_source(varied[v], lane, known | ((ones >> v & 1) != 0 ? unknown[v][lane] : 0));
      }
    }
    step.warp.run_for(lanes, &trial);
    for (const unsigned lane : lanes)
      outcomes[ones][lane] = step.warp.read(trial.slots[0], info.results[0].width, lane);
  }

  for (const unsigned lane : lanes) {
    if (const Poison steering = worst_source(step, lane, data_sources); steering.taint >= Taint::Unwritten) {
      spoil_results(step, lane, steering);
      continue;
    }
    Poison gathered;
    for (size_t v = 0; v < count; ++v) {
      uint64_t changed = 0;
      for (unsigned ones = 0; ones < 1U << count; ++ones)
        changed |= outcomes[ones][lane] ^ outcomes[ones ^ 1U << v][lane];
      Poison poison = step.source_poison(varied[v], lane).on(bytes_touched(changed));
      poison.spliced |= info.traits.masks && changed != bits_under(poison.bytes);
      gathered.merge(poison);
    }
    step.give(0, lane, std::move(gathered));
  }
}

// selp is too common for trials.
void select(Step& step) {
  for (const unsigned lane : poisoned_lanes(step)) {
    if (const Poison selector = step.source_poison(2, lane); selector.taint >= Taint::Unwritten) {
      spoil_results(step, lane, selector);
    } else {
      step.give(0, lane, step.source_poison(step.sources[2][lane] != 0 ? 0 : 1, lane));
    }
  }
}

// Packed floats do not mix, and carries go upward only.
uint8_t bytes_spoiled(const Step& step, const Poison& cause) {
  const ptx::Type type = step.info.results.front().type;
  if (step.info.traits.carries_upward) return UINT8_MAX << std::countr_zero(cause.bytes);
  if (!ptx::is_float(type) || step.info.sources.front().type != type) return UINT8_MAX;
  const FloatLayout layout(type);
  uint8_t bytes = 0;
  for (unsigned i = 0; i < layout.count; ++i)
    bytes |= (cause.bytes & layout.bytes_of(i)) != 0 ? layout.bytes_of(i) : 0;
  return bytes;
}

void compute(Step& step) {
  const OpInfo& info = step.info;
  const Value& result = info.results.front();
  const bool floating = ptx::is_float(result.type) && step.policy.non_finite;
  std::array<Datum, Op::kSlots> sources;
  LaneMask lanes = poisoned_lanes(step) | step.flushable;
  if (floating) lanes |= non_finite_lanes(result.type, step.results[0]);

  for (const unsigned lane : lanes& step.lanes) {
    const Poison worst = worst_source(step, lane);
    if (worst.taint >= Taint::Unwritten) {
      uint8_t reach = 0;
      for (size_t s = 0; s < step.sources.size(); ++s) {
        if (const Poison each = step.source_poison(s, lane); each.taint >= Taint::Unwritten)
          reach |= bytes_spoiled(step, each);
      }
      spoil_results(step, lane, worst, reach);
    } else if (floating) {
      for (size_t s = 0; s < step.sources.size(); ++s) {
        sources[s] = {step.sources[s][lane], info.sources[s].type, step.source_poison(s, lane)};
      }
      step.give(0, lane,
                float_poison(step, lane, {step.results[0][lane], result.type},
                             {sources.data(), step.sources.size()}));
    } else if (worst.taint == Taint::Infinity && !info.traits.decides && !is_exponential(worst)) {
      step.give(0, lane, worst.on(all_bytes(result)));
    }
  }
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
    if (const Poison steering = worst_source(step, lane, 1); steering.taint >= Taint::Unwritten) {
      spoil_results(step, lane, steering);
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
      if (!masked || (step.sources.back()[lane] >> from & 1) != 0) spoil_results(step, lane, poison);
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
    Poison worst = worst_source(step, lane);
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
