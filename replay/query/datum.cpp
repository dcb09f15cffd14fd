#include "replay/query/datum.h"

#include <algorithm>
#include <cmath>

namespace ptxemu::trace {
namespace {

// Whether arithmetic without bounds on the exponent would give a result other than zero. A long double has
// room for any product of the types that flush.
bool is_truly_nonzero(const OpForm& op, std::span<const long double> x) {
  using enum Opcode;
  if (x.size() == 1) return op.has(kMultiplies) ? std::isfinite(x[0]) : op.is(Cvt) && x[0] != 0;
  if (x.size() == 3) return op.has(kMultiplies) && x[0] * x[1] + x[2] != 0;
  if (x.size() != 2) return false;
  if (op.has(kMultiplies)) return (op.is(Div) ? x[0] / x[1] : x[0] * x[1]) != 0;
  return op.has(kSums) && x[0] != (op.is(Sub) ? x[1] : -x[1]);
}

bool flushes(const OpForm& op, std::span<const Datum> sources, const Datum& result) {
  const bool clamps = op.has(Flag::Sat, Flag::Relu) || op.rounding >= ptx::Rounding::Rni;
  for (unsigned i = 0; i < result.elements(); ++i) {
    std::vector<long double> numbers;
    for (const Datum& whole : sources) {
      if (!ptx::is_float(whole.type)) continue;
      const Datum source = whole.element(std::min(i, whole.elements() - 1));
      if (source.float_class() == FloatClass::Subnormal) return true;
      numbers.push_back(source.number());
    }
    if (!clamps && result.element(i).float_class() == FloatClass::Zero && is_truly_nonzero(op, numbers))
      return true;
  }
  return false;
}

// An H100 does an f32 atomic add in global memory with an adder that flushes. Elsewhere nothing is lost, so
// the values tell which it was.
bool atomic_flushes(const Step& step, unsigned lane) {
  const size_t elements = step.extras.size() / 2;
  for (size_t i = 0; i < elements && elements < step.sources.size(); ++i) {
    const auto number = [&](const Column& column) {
      return static_cast<float>(Datum{ptx::Type::F32, column.at(lane)}.number());
    };
    const float sum = number(step.extras[2 * i]) + number(step.sources[step.sources.size() - elements + i]);
    if (std::isfinite(sum) && sum != number(step.extras[2 * i + 1])) return true;
  }
  return false;
}

}  // namespace

ptx::Type untyped(unsigned bytes) {
  return bytes > 4 ? ptx::Type::B64 : bytes > 2 ? ptx::Type::B32 : bytes > 1 ? ptx::Type::B16 : ptx::Type::B8;
}

Datum answer_in(const Step& step, unsigned lane) {
  const ptx::Type type = step.op->answer->type;
  const bool is_high_word = type == ptx::Type::F64 && step.op->results.front().bits == 32;
  return {type, step.results.front().at(lane) << (is_high_word ? 32 : 0)};
}

LaneMask answering_lanes(const Step& step, LaneMask among) {
  const Op& op = *step.op;
  return lanes_where(op.answer ? among : LaneMask{}, [&](unsigned lane) {
    const Datum answer = answer_in(step, lane);
    bool answers = !answer.is_finite();
    if (op.dataflow() == Dataflow::Select && op.sources.size() == 3) {
      answers &= (op.answer->sources >> (step.sources[2].at(lane) == 0 ? 1 : 0) & 1) != 0;
    } else {
      for (size_t i = 0; i < op.sources.size(); ++i) {
        answers &= op.sources[i].home == Home::Constant ||
                   Datum{op.sources[i].type, step.sources[i].at(lane)}.float_class() != answer.float_class();
      }
    }
    return answers;
  });
}

LaneMask flushing_lanes(const Step& step, LaneMask among) {
  const Op& op = *step.op;
  if (op.dataflow() == Dataflow::Atomic && !op.extras.empty() && op.extras.front().type == ptx::Type::F32 &&
      op.combine == Combine::Add)
    return lanes_where(among, [&](unsigned lane) { return atomic_flushes(step, lane); });
  if (op.dataflow() != Dataflow::Compute || op.glue || op.results.empty() || !op.has(Flag::Ftz)) return {};

  std::vector<Datum> sources(op.sources.size());
  return lanes_where(among, [&](unsigned lane) {
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = {op.sources[i].type, step.sources[i].at(lane)};
    return flushes(op, sources, {op.results[0].type, step.results[0].at(lane)});
  });
}

}  // namespace ptxemu::trace
