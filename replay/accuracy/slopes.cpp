#include "replay/accuracy/slopes.h"

#include <limits>

namespace ptxemu::accuracy {
namespace {

constexpr Row row_of(double value) {
  Row row{};
  for (double& lane : row) lane = value;
  return row;
}
constexpr Row kOnes = row_of(1);
constexpr Row kMinusOnes = row_of(-1);

// Below this relative step, a difference of doubles is mostly noise.
constexpr double kLeastStep = 1e-8;

double evaluate(Opcode opcode, double a, double b = 0, double c = 0) {
  switch (opcode) {
    case Opcode::Add: return a + b;
    case Opcode::Sub: return a - b;
    case Opcode::Mul: return a * b;
    case Opcode::Fma:
    case Opcode::Mad: return a * b + c;
    case Opcode::Div: return a / b;
    case Opcode::Min: return std::fmin(a, b);
    case Opcode::Max: return std::fmax(a, b);
    case Opcode::Copysign: return std::copysign(b, a);
    case Opcode::Neg:
    case Opcode::Negate: return -a;
    case Opcode::Abs: return std::abs(a);
    case Opcode::Rcp: return 1 / a;
    case Opcode::Sqrt: return std::sqrt(a);
    case Opcode::Rsqrt: return 1 / std::sqrt(a);
    case Opcode::Sin: return std::sin(a);
    case Opcode::Cos: return std::cos(a);
    case Opcode::Lg2: return std::log2(a);
    case Opcode::Ex2: return std::exp2(a);
    case Opcode::Tanh: return std::tanh(a);
    default: return a;
  }
}

__attribute__((target_clones("avx512f", "fma", "default"))) void add_lost_bits(const Row& a, const Row& b,
                                                                               Row& left) {
  fill(left, [&](unsigned lane) { return left[lane] + std::fma(a[lane], b[lane], -(a[lane] * b[lane])); });
}

[[gnu::always_inline]] inline double slope_of_abs(double a, double error) {
  const double across = (std::abs(a + error) - std::abs(a)) / error;
  return std::abs(error) <= std::abs(a) ? std::copysign(1.0, a) : across;
}

// For lanes in which all is finite.
PTXEMU_VECTORISED void find_finite_slopes(Opcode opcode, std::span<const Operand> operands, bool are_doubles,
                                          const Row& r, LaneMask lanes, Slopes& slopes) {
  const bool is_reciprocal = opcode == Opcode::Rcp;
  const Row& a = is_reciprocal ? kOnes : operands.front().value;
  const Row& ea = is_reciprocal ? kZeros : operands.front().error();
  const Operand& second = operands[std::min<size_t>(1, operands.size() - 1)];
  const Row& b = second.value;
  const Row& eb = second.error();
  Row& own = slopes.own;
  auto& [da, db, dc] = slopes.of;
  const auto set = [](Row& row, double value) { fill(row, [&](unsigned) { return value; }); };
  switch (opcode) {
    case Opcode::Add:
    case Opcode::Sub:
      residual(b, opcode == Opcode::Add ? kOnes : kMinusOnes, a, r, false, own);
      set(da, 1);
      set(db, opcode == Opcode::Add ? 1 : -1);
      break;
    case Opcode::Mul:
    case Opcode::Fma:
    case Opcode::Mad:
      residual(a, b, operands.size() == 3 ? operands[2].value : kZeros, r, are_doubles, own);
      fill(da, [&](unsigned i) { return b[i] + eb[i] / 2; });
      fill(db, [&](unsigned i) { return a[i] + ea[i] / 2; });
      set(dc, 1);
      break;
    case Opcode::Div:
    case Opcode::Rcp:
      residual(r, b, kZeros, a, are_doubles, own);
      fill(own, [&](unsigned i) { return -own[i] / b[i]; });
      fill(da, [&](unsigned i) { return 1 / (b[i] + eb[i]); });
      fill(is_reciprocal ? da : db, [&](unsigned i) { return -(r[i] + own[i]) * da[i]; });
      break;
    case Opcode::Sqrt:
      residual(r, r, kZeros, a, are_doubles, own);
      fill(own, [&](unsigned i) { return -own[i] / (std::sqrt(a[i]) + r[i]); });
      fill(da, [&](unsigned i) { return 1 / (std::sqrt(a[i] + ea[i]) + std::sqrt(a[i])); });
      break;
    case Opcode::Rsqrt:
      // From a * r * r - 1, whose first product takes two doubles.
      fill(db, [&](unsigned i) { return a[i] * r[i]; });
      residual(a, r, kZeros, db, true, dc);
      residual(db, r, kZeros, kOnes, true, own);
      fill(own, [&](unsigned i) {
        const double root = std::sqrt(a[i]);
        return -(own[i] + dc[i] * r[i]) / (root * (1 + root * r[i]));
      });
      fill(da, [&](unsigned i) {
        const double root = std::sqrt(a[i]);
        const double exact = std::sqrt(a[i] + ea[i]);
        return -1 / (root * exact * (root + exact));
      });
      break;
    case Opcode::Min:
    case Opcode::Max:
      set(own, 0);
      for (unsigned i = 0; i < kWarpSize; ++i) {
        const bool first = ((a[i] - b[i]) + (ea[i] - eb[i]) < 0) == (opcode == Opcode::Min);
        const double gap = (first ? a[i] : b[i]) - r[i];
        // If the errors change the choice, the larger is to blame.
        const bool blames_first = gap == 0 ? first : std::abs(ea[i]) > std::abs(eb[i]);
        const double across = (gap + (first ? ea[i] : eb[i])) / (blames_first ? ea[i] : eb[i]);
        const double slope = ((r[i] != a[i]) & (r[i] != b[i])) ? 0 : gap == 0 ? 1 : across;
        da[i] = blames_first ? slope : 0;
        db[i] = blames_first ? 0 : slope;
      }
      break;
    case Opcode::Copysign:
      set(own, 0);
      set(da, 0);
      fill(db, [&](unsigned i) { return std::copysign(1.0, a[i]) * slope_of_abs(b[i], eb[i]); });
      break;
    case Opcode::Abs:
      fill(own, [&](unsigned i) { return std::abs(a[i]) - r[i]; });
      fill(da, [&](unsigned i) { return slope_of_abs(a[i], ea[i]); });
      break;
    case Opcode::Neg:
    case Opcode::Negate:
      fill(own, [&](unsigned i) { return -a[i] - r[i]; });
      set(da, -1);
      break;
    case Opcode::Cvt:
      fill(own, [&](unsigned i) { return a[i] - r[i]; });
      set(da, 1);
      break;
    default:
      for (const unsigned i : lanes) {
        const double here = evaluate(opcode, a[i]);
        const double step = std::copysign(std::max(std::abs(ea[i]), kLeastStep * std::abs(a[i])), ea[i]);
        own[i] = here - r[i];
        da[i] = ea[i] == 0 ? 0 : (evaluate(opcode, a[i] + step) - here) / step;
      }
  }
}

// Zeroes the other lanes, and those of these in which something is not finite, which it returns.
PTXEMU_VECTORISED LaneMask keep_finite(std::span<const Operand> operands, const Row& result, LaneMask lanes,
                                       Slopes& slopes) {
  Row all;
  fill(all, [&](unsigned lane) { return 0 * result[lane] + 0 * slopes.own[lane]; });
  for (size_t i = 0; i < operands.size(); ++i) {
    const Row& slope = operands[i].shadow ? slopes.of[i] : kZeros;
    fill(all, [&](unsigned lane) { return all[lane] + 0 * operands[i].value[lane] + 0 * slope[lane]; });
  }
  const LaneMask finite = lanes & where([&](unsigned lane) { return all[lane] == 0; });
  for (size_t i = 0; i <= operands.size() && finite != LaneMask::all(); ++i) {
    Row& row = i == operands.size() ? slopes.own : slopes.of[i];
    fill(row, [&](unsigned lane) {
      const double value = row[lane];
      return is_in(finite, lane) ? value : 0;
    });
  }
  return lanes - finite;
}

double clamped(const OpForm& form, double value) {
  return form.has(Flag::Sat)    ? std::clamp(value, 0.0, 1.0)
         : form.has(Flag::Relu) ? std::max(value, 0.0)
                                : value;
}

// The whole error goes to one operand, or to the instruction itself if it overflowed.
void find_odd_slopes(const OpForm& form, std::span<const Operand> operands, double result, unsigned lane,
                     Slopes& slopes) {
  std::array<double, kMostOperands> given{};
  std::array<double, kMostOperands> exact{};
  size_t culprit = 0;
  double most = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const double error = operands[i].error()[lane];
    given[i] = operands[i].value[lane];
    exact[i] = exact_of(given[i], error);
    const double size = std::isfinite(given[i]) || error == 0 ? std::abs(error) : INFINITY;
    if (size > most) std::tie(culprit, most) = std::pair(i, size);
  }
  const double wanted = clamped(form, evaluate(form.opcode, exact[0], exact[1], exact[2]));
  if (!std::isfinite(wanted)) return;
  const double error = wanted - finite_part(result);
  if (!std::isfinite(result) && std::isfinite(evaluate(form.opcode, given[0], given[1], given[2]))) {
    slopes.own[lane] = error;
  } else if (most != 0) {
    slopes.of[culprit][lane] = finite_part(error / operands[culprit].error()[lane]);
  }
}

void apply_clamp(const OpForm& form, std::span<const Operand> operands, double result, unsigned lane,
                 Slopes& slopes) {
  double inherited = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].shadow) inherited += slopes.of[i][lane] * operands[i].error()[lane];
  }
  const double unrounded = result + slopes.own[lane];
  const double from = clamped(form, unrounded);
  const double to = clamped(form, unrounded + inherited);
  if (from == unrounded && to == unrounded + inherited) return;
  slopes.own[lane] = from - result;
  for (size_t i = 0; i < operands.size(); ++i) slopes.of[i][lane] *= finite_part((to - from) / inherited);
}

}  // namespace

size_t arity_of(Opcode opcode) {
  using enum Opcode;
  const OpForm form{opcode};
  if (form.is(Fma, Mad)) return 3;
  if (form.is(Add, Sub, Mul, Div, Min, Max, Copysign)) return 2;
  return form.is(Cvt, Neg, Negate, Abs, Rcp, Sqrt, Rsqrt, Sin, Cos, Lg2, Ex2, Tanh) ? 1 : 0;
}

// Knuth's two-sum. A product of narrower floats is exact in a double.
PTXEMU_VECTORISED void residual(const Row& a, const Row& b, const Row& c, const Row& result, bool are_doubles,
                                Row& left) {
  fill(left, [&](unsigned lane) {
    const double product = a[lane] * b[lane];
    const double sum = product + c[lane];
    const double part = sum - product;
    return (sum - result[lane]) + ((product - (sum - part)) + (c[lane] - part));
  });
  if (are_doubles) add_lost_bits(a, b, left);
}

void find_slopes(const OpForm& form, std::span<const Operand> operands, const Precision& precision,
                 const Row& result, LaneMask lanes, Slopes& slopes) {
  find_finite_slopes(form.opcode, operands, precision.bytes == 8, result, lanes, slopes);
  const LaneMask odd = keep_finite(operands, result, lanes, slopes);
  for (const unsigned lane : odd) find_odd_slopes(form, operands, result[lane], lane, slopes);
  if (!form.has(Flag::Sat, Flag::Relu)) return;
  for (const unsigned lane : lanes - odd) apply_clamp(form, operands, result[lane], lane, slopes);
}

}  // namespace ptxemu::accuracy
