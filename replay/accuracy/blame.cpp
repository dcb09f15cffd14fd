// A subtraction that cancels makes no error: it lays bare those of its operands. Yet it is the line to mend.
// So each float keeps the size of the numbers whose rounding it inherits, its kScale. When that outgrows the
// float itself, the line is noted as the magnifier, until the float has grown again. That is what happens to
// the correction of a Kahan sum, and to a running sum that passes through zero.
#include "replay/accuracy/blame.h"

namespace ptxemu::accuracy {
namespace {

constexpr double kMagnifiedFrom = 32;
constexpr double kMagnifiedUntil = 8;
constexpr double kLeastOwnMagnification = 1.5;

// Roundings are too many to look at each. A prime does not fall in step with a loop.
constexpr uint64_t kAlwaysSampled = 32;
constexpr uint64_t kSampledOneIn = 31;

// std::max gives a reference, which keeps a loop from being vectorised.
double larger(double a, double b) { return a > b ? a : b; }

struct Operation {
  const Step& step;
  const OpForm& form;
  std::span<const Operand> operands;
  const Slopes& slopes;
  FloatShadow& result;

  bool sums() const { return form.is(Opcode::Add, Opcode::Sub, Opcode::Fma, Opcode::Mad, Opcode::Mma); }
  bool is_approximate() const { return form.has(Flag::Approx, Flag::Full) && !step.is_library(); }
  void show(Example& example, double badness, unsigned lane) const {
    step.show(example, badness, lane, operands, &result);
  }
};

Cause usual_cause(const Operation& it) {
  if (it.is_approximate()) return Cause::Approximation;
  const bool cuts_factors = it.form.is(Opcode::Mma) && it.operands.front().precision->type == ptx::Type::Tf32;
  return it.form.is(Opcode::Cvt) || cuts_factors ? Cause::Conversion : Cause::Rounding;
}

void inherit(const Operation& it) {
  for (size_t i = 0; i < it.operands.size(); ++i) {
    const FloatShadow* from = it.operands[i].shadow.get();
    for (unsigned index = kError; from != nullptr && index < from->planes(); ++index) {
      const Plane plane = from->id(index);
      if (plane != kScale && plane != kMagnifier)
        it.result.add_scaled(plane, it.slopes.of[i], from->row(index));
    }
  }
}

// The library's own sums cancel where it reduces an argument. The user's, in the same statement, lay bare the
// rounding of its result.
bool is_users_sum(const Operation& it, double inherited, unsigned lane) {
  if (!it.sums() || !it.step.is_library()) return it.sums();
  if (!it.step.frame.code->follows_function(it.step.info)) return false;
  const Row* own = it.result.find(it.step.plane(Cause::Rounding));
  return own != nullptr && std::abs((*own)[lane]) > std::abs(inherited) / 4;
}

// It is to blame if it costs more bits than its operands had lost already, and than an earlier magnifier did.
void consider_magnifier(const Operation& it, double scale, double own_scale, double exact, unsigned lane,
                        Row& magnifiers) {
  const double inherited = it.result.row(kError)[lane] - it.slopes.own[lane];
  const double lost_before = std::abs(inherited) / scale / it.result.precision->roundoff;
  if (inherited == 0 || scale / exact < lost_before) return;
  const Plane plane =
      it.step.plane(is_users_sum(it, inherited, lane) ? Cause::Cancellation : Cause::Conditioning);
  // A residual, as in Newton's method or a Kahan sum, is all error, and takes nobody's place.
  const bool is_residual = it.step.is_library() || exact < std::abs(inherited);
  if (magnifiers[lane] != 0 && magnifiers[lane] != plane &&
      (is_residual || own_scale / exact <= scale / own_scale))
    return;
  magnifiers[lane] = plane;
  it.result[kMagnified][lane] = inherited;
  it.show(it.step.ledger[plane].worst, exact != 0 ? scale / exact : 0, lane);
}

PTXEMU_VECTORISED void follow_magnification(const Operation& it) {
  Row own_scale;  // of the operands themselves
  Row scale;
  fill(own_scale, [](unsigned) { return 0.0; });
  fill(scale, [](unsigned) { return 0.0; });
  for (size_t i = 0; i < it.operands.size(); ++i) {
    const Operand& operand = it.operands[i];
    if (!operand.shadow) continue;
    const Row* known = operand.shadow->find(kScale);
    const Row& theirs = known != nullptr ? *known : kZeros;
    const Row& error = operand.shadow->row(kError);
    const Row& slope = it.slopes.of[i];
    fill(own_scale, [&](unsigned lane) {
      const double size = std::abs(slope[lane] * operand.value[lane]);
      return larger(own_scale[lane], ((error[lane] != 0) & (size < INFINITY)) ? size : 0);
    });
    fill(scale, [&](unsigned lane) {
      return larger(larger(scale[lane], own_scale[lane]), std::abs(slope[lane]) * theirs[lane]);
    });
  }
  Row exact;
  fill(exact, [&, &value = it.result.row(kValue), &error = it.result.row(kError)](unsigned lane) {
    const double given = value[lane];
    return std::abs((std::abs(given) < INFINITY ? given : 0) + error[lane]);
  });
  const auto beyond = [&](double factor) {
    return it.step.lanes & where([&](unsigned lane) { return scale[lane] > factor * exact[lane]; });
  };
  const bool was_magnified = it.result.find(kMagnified) != nullptr;
  if (beyond(1.01)) {
    fill(it.result[kScale], [&](unsigned lane) { return scale[lane]; });
  } else if (!was_magnified) {
    return;
  }

  const bool can_magnify = it.sums() || it.form.is(Opcode::Sin, Opcode::Cos, Opcode::Lg2, Opcode::Ex2);
  const LaneMask suspects =
      !can_magnify ? LaneMask{} : beyond(kMagnifiedFrom) & where([&](unsigned lane) {
                                    return own_scale[lane] >= kLeastOwnMagnification * exact[lane];
                                  });
  if (!was_magnified && !suspects) return;
  const LaneMask lasting = beyond(kMagnifiedUntil);
  Row& magnifiers = it.result[kMagnifier];
  Row& magnified = it.result[kMagnified];
  Row most;
  fill(most, [](unsigned) { return 0.0; });
  for (size_t i = 0; i < it.operands.size(); ++i) {
    const FloatShadow* from = it.operands[i].shadow.get();
    const Row* part = from != nullptr ? from->find(kMagnified) : nullptr;
    const Row* theirs = part != nullptr ? from->find(kMagnifier) : nullptr;
    if (theirs == nullptr) continue;
    const auto size = [&, &slope = it.slopes.of[i]](unsigned lane) {
      return std::abs(slope[lane] * (*part)[lane]);
    };
    fill(magnifiers, [&](unsigned lane) {
      const double other = (*theirs)[lane];
      const double so_far = magnifiers[lane];
      return (is_in(lasting, lane) & (size(lane) > most[lane])) ? other : so_far;
    });
    fill(most, [&](unsigned lane) { return larger(most[lane], size(lane)); });
  }
  fill(magnified, [&](unsigned lane) {
    const double part = magnified[lane];
    return magnifiers[lane] != 0 ? part : 0;
  });
  for (const unsigned lane : suspects)
    consider_magnifier(it, scale[lane], own_scale[lane], exact[lane], lane, magnifiers);
  it.result.drop_empty_planes();
}

// Where the instruction lost more than a rounding because its type has no such number.
PTXEMU_VECTORISED LaneMask out_of_range(const Operation& it) {
  const Precision& precision = *it.result.precision;
  const Row& value = it.result.row(kValue);
  const Row& own = it.slopes.own;
  LaneMask suspects = where([&, least = precision.least_normal, most = precision.greatest](unsigned lane) {
    const double size = std::abs(value[lane] + own[lane]);
    return (size < least) | (size > most);
  });
  for (const Operand& operand : it.form.has(Flag::Ftz) ? it.operands : it.operands.first(0)) {
    suspects |= where([&, least = operand.precision->least_normal](unsigned lane) {
      return (operand.value[lane] != 0) & (std::abs(operand.value[lane]) < least);
    });
  }
  if (!suspects) return suspects;
  return suspects & where([&, ulp = 2 * precision.roundoff](unsigned lane) {
           return (std::abs(own[lane]) > ulp * std::abs(value[lane])) |
                  ((own[lane] != 0) & (std::abs(value[lane]) == INFINITY));
         });
}

bool loses_an_addend(const Operation& it, unsigned lane) {
  if (it.form.is(Opcode::Mma)) return it.result.row(kValue)[lane] == it.operands.back().value[lane];
  const auto is_all = [&](const Operand& addend) {
    return std::abs(addend.value[lane]) == std::abs(it.result.row(kValue)[lane]);
  };
  return std::ranges::any_of(it.operands.last(it.operands.size() == 2 ? 2 : 1), is_all);
}

void sample(const Operation& it, LaneMask lanes, const Row& share, Account& account) {
  const double weight = account.runs <= kAlwaysSampled ? 1 : kSampledOneIn;
  for (const unsigned lane : lanes) {
    const double size = std::abs(it.result.row(kValue)[lane] + it.slopes.own[lane]);
    const double lost = std::min(1.0, std::abs(it.slopes.own[lane]) / size);
    const double so_far = it.sums() ? std::min(1.0, std::abs(share[lane]) / size) : lost;
    account.lost += weight * lost;
    it.show(account.worst, so_far, lane);
    if (!it.sums()) continue;
    // An atomic's share is in memory, and not at hand.
    if (so_far > 2 * it.result.precision->roundoff || it.step.info.accesses_memory())
      account.lost_accumulating += weight * lost;
    if (!loses_an_addend(it, lane)) continue;
    account.lost_whole += weight * lost;
    it.show(account.vanished, so_far, lane);
  }
}

PTXEMU_VECTORISED void charge_own(const Operation& it) {
  const Row& own = it.slopes.own;
  const LaneMask inexact = where([&](unsigned lane) { return own[lane] != 0; });
  if (!inexact) return;
  Row& error = it.result.row(kError);
  fill(error, [&](unsigned lane) { return error[lane] + own[lane]; });

  const LaneMask unusual = out_of_range(it) & inexact;
  for (const unsigned lane : unusual) {
    const bool overflows = std::abs(it.result.row(kValue)[lane]) >= it.result.precision->greatest;
    const Plane plane = it.step.plane(overflows                ? Cause::Overflow
                                      : it.form.has(Flag::Ftz) ? Cause::Flush
                                                               : Cause::Underflow);
    it.result[plane][lane] += own[lane];
    it.show(it.step.ledger[plane].worst, std::abs(own[lane]), lane);
  }
  const LaneMask usual = inexact - unusual;
  if (!usual) return;
  const Plane plane = it.step.plane(usual_cause(it));
  Row& share = it.result[plane];
  fill(share, [&](unsigned lane) {
    const double lost = own[lane];
    return share[lane] + (is_in(usual, lane) ? lost : 0);
  });
  Account& account = it.step.ledger[plane];
  if (++account.runs <= kAlwaysSampled || account.runs % kSampledOneIn == 0)
    sample(it, usual, share, account);
}

}  // namespace

PTXEMU_VECTORISED ShadowRef blame(const Step& step, const OpForm& form, std::span<const Operand> operands,
                                  const Slopes& slopes, const Precision& precision, const Row& result) {
  ShadowRef shadow = FloatShadow::make(precision);
  const LaneMask lanes = shadow->lanes = step.lanes;
  fill(shadow->row(kValue), [&](unsigned lane) {
    const double value = result[lane];
    return is_in(lanes, lane) ? value : 0;
  });
  const Operation operation{step, form, operands, slopes, *shadow};
  inherit(operation);
  const bool inherits = shadow->planes() > kError + 1;
  charge_own(operation);
  if (inherits) follow_magnification(operation);
  return shadow;
}

}  // namespace ptxemu::accuracy
