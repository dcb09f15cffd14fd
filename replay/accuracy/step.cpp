#include "replay/accuracy/step.h"

namespace ptxemu::accuracy {
namespace {

constexpr double kMostCutOff = 0x1p-7;  // by taking a bf16 from an f32

// The plane that has most of the operands' error in one lane.
std::optional<Plane> origin_of(std::span<const Operand> operands, unsigned lane) {
  std::optional<Plane> origin;
  double most = 0;
  for (const Operand& operand : operands) {
    for (unsigned i = kError + 1; operand.shadow && i < operand.shadow->planes(); ++i) {
      const FloatShadow& shadow = *operand.shadow;
      double size = std::abs(shadow.row(i)[lane]);
      Plane plane = shadow.id(i);
      if (plane == kMagnified && size != 0 && shadow.find(kMagnifier) != nullptr) {
        plane = static_cast<Plane>((*shadow.find(kMagnifier))[lane]);
        if (plane < kFirstShare || cause_of(plane) != Cause::Cancellation) continue;
        size *= 4;  // it is made of the shares, and comes before them
      }
      if (plane >= kFirstShare && size > most) std::tie(origin, most) = std::pair(plane, size);
    }
  }
  return origin;
}

}  // namespace

PTXEMU_VECTORISED LaneMask disagreeing(const FloatShadow& shadow, const Row& values) {
  const Row& known = shadow.row(kValue);
  const LaneMask unequal = shadow.lanes & where([&](unsigned lane) { return known[lane] != values[lane]; });
  if (!unequal) return unequal;
  return unequal - where([&](unsigned lane) { return std::isnan(known[lane]) && std::isnan(values[lane]); });
}

void Step::read(size_t index, const Precision& precision, unsigned top, Operand& operand) const {
  operand.precision = &precision;
  decode(precision, event.sources[index], top, operand.value);
  const ShadowRef& shadow = source(index).at(top);
  operand.shadow = shadow ? reconciled(shadow, precision, operand.value) : nullptr;
}

// Integer instructions change a float's sign, scale it by a power of two, or cut its last bits off. What they
// make in any other way counts as exact.
ShadowRef Step::reconciled(const ShadowRef& shadow, const Precision& precision, const Row& values) const {
  const LaneMask changed = disagreeing(*shadow, values) & lanes;
  if (!changed) return shadow;
  ShadowRef fitted = shadow->only(lanes);
  fitted->precision = &precision;
  for (const unsigned lane : changed) {
    const double was = shadow->row(kValue)[lane];
    const double ratio = values[lane] / was;
    int exponent = 0;
    const bool is_scaled = std::abs(std::frexp(ratio, &exponent)) == 0.5 && was * ratio == values[lane];
    const bool is_cut = !is_scaled && precision.bytes <= 4 && std::abs(ratio - 1) <= kMostCutOff;
    const double factor = is_scaled ? ratio : is_cut ? 1 : 0;
    for (unsigned i = kError; i < fitted->planes(); ++i) {
      const Plane id = fitted->id(i);
      fitted->row(i)[lane] *= id == kScale ? std::abs(factor) : id == kMagnifier ? factor != 0 : factor;
    }
    fitted->row(kValue)[lane] = values[lane];
    if (!is_cut) continue;
    const Plane cut = plane(Cause::Conversion);
    fitted->row(kError)[lane] += was - values[lane];
    (*fitted)[cut][lane] += was - values[lane];
    const Operand whole{shadow->precision, shadow->row(kValue), shadow};
    show(ledger[cut].worst, std::abs(ratio - 1), lane, {&whole, 1}, fitted.get());
  }
  return fitted;
}

Plane Step::plane(Cause cause) const {
  std::optional<Line> line = frame.code->line(info);
  for (uint32_t depth = event.call_depth; !line && depth-- > 0;)
    line = warp.calls[depth].second->line(*warp.calls[depth].first->info);
  return plane_of(line ? *line : frame.code->own_line(info), cause);
}

Site Step::site() const {
  Site site{launch, &event.op, {}, event.cta, event.warp};
  for (uint32_t depth = event.call_depth; depth-- > 0;) site.calls.push_back(warp.calls[depth].first);
  return site;
}

void Step::show(Example& example, double badness, unsigned lane, std::span<const Operand> operands,
                const FloatShadow* result) const {
  if (!(badness > example.badness)) return;
  example = {badness, site(), lane, {}, {}, origin_of(operands, lane), is_library()};
  for (const Operand& operand : operands)
    example.operands.push_back({operand.precision->type, operand.value[lane], operand.error()[lane]});
  // A matrix product's first operand is all of A * B.
  if (info.is(Opcode::Mma) && operands.size() == 2) example.operands.front().type = ptx::Type::F32;
  if (result != nullptr)
    example.result = {result->precision->type, result->row(kValue)[lane], result->row(kError)[lane]};
}

void Step::mislead(Plane comparison, LaneMask some) const {
  Account& account = ledger[comparison];
  if (account.launches.empty() || account.launches.back() != global.writer)
    account.launches.push_back(global.writer);
  LaneMask& known = warp.misled[comparison];
  account.misled += (some - known).count();
  known |= some;
}

}  // namespace ptxemu::accuracy
