#include "replay/query/datum.h"

#include <algorithm>
#include <cmath>

#include "emulator/common/float_format.h"
#include "numerics/convert.h"

namespace ptxemu::trace {
namespace {

FloatClass class_in(numerics::Format format, uint64_t bits) {
  if (format.is_nan(bits)) return FloatClass::Nan;
  if (!format.is_finite(bits)) return FloatClass::Infinity;
  if (format.is_subnormal(bits)) return FloatClass::Subnormal;
  return (bits & low_bits(format.width() - 1)) == 0 ? FloatClass::Zero : FloatClass::Normal;
}

// Whether arithmetic without bounds on the exponent would give a result other than zero. A long double has
// room for any product of the types that flush.
bool is_truly_nonzero(const std::string& opcode, std::span<const long double> x) {
  if (x.size() == 1)
    return opcode == "ex2" || opcode == "rcp" ? std::isfinite(x[0]) : opcode == "cvt" && x[0] != 0;
  if (x.size() == 3) return (opcode == "fma" || opcode == "mad") && x[0] * x[1] + x[2] != 0;
  if (x.size() != 2) return false;
  if (opcode == "mul") return x[0] * x[1] != 0;
  if (opcode == "div") return x[0] / x[1] != 0;
  return opcode == "add" ? x[0] + x[1] != 0 : opcode == "sub" && x[0] != x[1];
}

bool flushes(const std::string& opcode, std::span<const Datum> sources, const Datum& result, bool clamps) {
  for (unsigned i = 0; i < result.elements(); ++i) {
    std::vector<long double> numbers;
    for (const Datum& whole : sources) {
      if (!ptx::is_float(whole.type)) continue;
      const Datum source = whole.element(std::min(i, whole.elements() - 1));
      if (source.float_class() == FloatClass::Subnormal) return true;
      numbers.push_back(source.number());
    }
    if (!clamps && result.element(i).float_class() == FloatClass::Zero && is_truly_nonzero(opcode, numbers))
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

unsigned Datum::elements() const {
  const unsigned width = ptx::bits_of(ptx::element_of(type));
  return width < 8 ? 1 : std::max(1U, std::min(ptx::bits_of(type), 64U) / width);
}

Datum Datum::element(unsigned index) const {
  if (elements() == 1) return *this;
  const unsigned width = ptx::bits_of(ptx::element_of(type));
  return {ptx::element_of(type), bits >> index * width & low_bits(width)};
}

FloatClass Datum::float_class() const {
  if (!ptx::is_float(type)) return FloatClass::Normal;
  const FloatLayout layout(type);
  FloatClass greatest = FloatClass::Zero;
  for (unsigned i = 0; i < layout.count; ++i)
    greatest = std::max(greatest, class_in(layout.format, layout.element(bits, i)));
  return greatest;
}

double Datum::number() const {
  const auto [scalar, value] = element(0);
  if (ptx::is_float(scalar)) return numerics::to_double(FloatLayout(scalar).format, value);
  return ptx::is_signed(scalar) ? static_cast<double>(sign_extend(value, ptx::bits_of(scalar)))
                                : static_cast<double>(value);
}

Datum answer_in(const Step& step, unsigned lane) {
  const ptx::Type type = step.op->answer->type;
  const bool is_high_word = type == ptx::Type::F64 && step.op->results.front().bits == 32;
  return {type, step.results.front().at(lane) << (is_high_word ? 32 : 0)};
}

LaneMask answering_lanes(const Step& step, LaneMask among) {
  const Op& op = *step.op;
  LaneMask lanes;
  for (const unsigned lane : op.answer ? among : LaneMask{}) {
    const Datum answer = answer_in(step, lane);
    bool answers = !answer.is_finite();
    if (op.flow == ptx::Dataflow::Select && op.sources.size() == 3) {
      answers &= (op.answer->sources >> (step.sources[2].at(lane) == 0 ? 1 : 0) & 1) != 0;
    } else {
      for (size_t i = 0; i < op.sources.size(); ++i) {
        answers &= op.sources[i].home == Home::Constant ||
                   Datum{op.sources[i].type, step.sources[i].at(lane)}.float_class() != answer.float_class();
      }
    }
    if (answers) lanes |= LaneMask::only(lane);
  }
  return lanes;
}

LaneMask flushing_lanes(const Step& step, LaneMask among) {
  const Op& op = *step.op;
  LaneMask lanes;
  if (op.flow == ptx::Dataflow::Atomic && !op.extras.empty() && op.extras.front().type == ptx::Type::F32 &&
      op.has("add")) {
    for (const unsigned lane : among) lanes |= atomic_flushes(step, lane) ? LaneMask::only(lane) : LaneMask{};
  }
  if (op.flow != ptx::Dataflow::Compute || op.glue || op.results.empty() || !op.has("ftz")) return lanes;

  const bool clamps =
      op.has("sat") || op.has("relu") || op.has("rni") || op.has("rzi") || op.has("rmi") || op.has("rpi");
  std::vector<Datum> sources(op.sources.size());
  for (const unsigned lane : among) {
    for (size_t i = 0; i < sources.size(); ++i) sources[i] = {op.sources[i].type, step.sources[i].at(lane)};
    if (flushes(op.opcode, sources, {op.results[0].type, step.results[0].at(lane)}, clamps))
      lanes |= LaneMask::only(lane);
  }
  return lanes;
}

}  // namespace ptxemu::trace
