// Floats that are handled as bits: moved, packed, shuffled, or taken apart as the math library does.
#include <boost/container/small_vector.hpp>

#include "emulator/ir/dependence.h"
#include "replay/accuracy/step.h"

namespace ptxemu::accuracy {
namespace {

// For a result that is being built from several sets of lanes.
void add_lanes(RegisterShadow& into, unsigned top, const ShadowRef& from, LaneMask lanes) {
  if (!from || !lanes) return;
  ShadowRef shadow = into.at(top) ? into.at(top)->only(~lanes) : nullptr;
  if (shadow || from->lanes - lanes) {
    gather(shadow, *from, lanes);
  } else {
    shadow = from;
  }
  into.set(top, std::move(shadow));
}

// So that what an instruction cuts off a float goes by its own line.
ShadowRef after_cut(const Step& step, const ShadowRef& shadow, const Precision& precision, unsigned top) {
  Row values;
  decode(precision, step.event.results.front(), top, values);
  return step.reconciled(shadow, precision, values);
}

void copy_bytes(const Step& step) {
  const OpInfo& info = step.info;
  boost::container::small_vector<RegisterShadow, 2> results(info.results.size());
  for (LaneMask rest = step.lanes; rest;) {
    LaneOperands operands{.lane = rest.first()};
    for (size_t i = 0; i < info.sources.size(); ++i)
      operands.sources.push_back({info.sources[i].type, step.event.sources[i][operands.lane]});
    for (const Value& result : info.results) operands.results.push_back(result.type);
    const Lanes<uint64_t>& selector = step.event.sources.back();
    const LaneMask lanes = !info.is(Opcode::Prmt) ? rest : rest & where([&](unsigned lane) {
                                                             return selector[lane] == selector[operands.lane];
                                                           });
    for (size_t result = 0; result < results.size(); ++result) {
      for (const Dependence& part : dependences(info, operands, result)) {
        for (unsigned byte = 0; part.kind == Dependence::Kind::Copies && byte < part.to.size; ++byte)
          add_lanes(results[result], part.to.offset + byte,
                    step.source(part.source).at(part.from.offset + byte), lanes);
      }
    }
    rest -= lanes;
  }
  for (size_t result = 0; result < results.size(); ++result) step.give(result, results[result]);
}

void shuffle(const Step& step, LaneMask lanes, const Lanes<uint32_t>& from) {
  RegisterShadow shadows;
  for (const unsigned top : step.source(0).tops()) {
    ShadowRef shadow;
    gather(shadow, *step.source(0).at(top), lanes, &from);
    shadows.set(top, std::move(shadow));
  }
  step.give(0, shadows);
  if (step.info.results.size() > 1) step.give(1, {});
}

// The least or the greatest of the lanes' values has the error of a lane that held it.
void pick_lane(const Step& step) {
  Lanes<uint32_t> from{};
  LaneMask found;
  for (const unsigned lane : step.lanes) {
    const LaneMask holders = step.lanes & where([&](unsigned other) {
                               return step.event.sources[0][other] == step.event.results[0][lane];
                             });
    if (!holders) continue;
    from[lane] = holders.first();
    found |= LaneMask::only(lane);
  }
  shuffle(step, found, from);
}

void shift(const Step& step) {
  RegisterShadow shadows;
  const OpInfo& info = step.info;
  const uint64_t bits = info.is(Opcode::CvtInt) ? 0 : step.event.sources[1][step.lanes.first()];
  const LaneMask lanes = info.is(Opcode::CvtInt) ? step.lanes : step.lanes & where([&](unsigned lane) {
                                                                  return step.event.sources[1][lane] == bits;
                                                                });
  for (const unsigned top : step.source(0).tops()) {
    const uint64_t to = info.is(Opcode::Shl) ? top + bits / 8 : top - bits / 8;
    if (bits % 8 != 0 || top >= bytes_of(info.sources[0]) || to >= bytes_of(info.results[0])) continue;
    const ShadowRef& shadow = step.source(0).at(top);
    const bool halves = shadow->precision->bytes == 4 && to == 1;
    add_lanes(shadows, to, halves ? after_cut(step, shadow, *precision_of(ptx::Type::Bf16), to) : shadow,
              lanes);
  }
  step.give(0, shadows);
}

// The lanes in which a result has the fraction of the float that ends at a byte of a source.
LaneMask lanes_with_fraction(const Step& step, size_t source, unsigned top) {
  const Precision& precision = *step.source(source).at(top)->precision;
  const int last_bit = (static_cast<int>(top + 1) - static_cast<int>(precision.bytes)) * 8;
  const int end_bit = last_bit + static_cast<int>(precision.fraction_bits);
  if (end_bit <= 0) return {};
  const uint64_t fraction = low_bits(end_bit) & ~low_bits(std::max(last_bit, 0));
  return where([&](unsigned lane) {
    return ((step.event.sources[source][lane] ^ step.event.results[0][lane]) & fraction) == 0;
  });
}

// Those in which it is an f32 source, but for the bits that a bf16 lacks.
LaneMask lanes_rounded(const Step& step, size_t source) {
  const OpInfo& info = step.info;
  if (info.sources.size() != 2) return {};
  const std::optional<uint64_t> mask = info.routine->def_use.constant(info.sources[1 - source]);
  if (info.is(Opcode::And) ? !mask || (~*mask & 0xffff'0000) != 0 : !info.is(Opcode::Add)) return {};
  return where([&](unsigned lane) {
    return step.event.sources[source][lane] - step.event.results[0][lane] + 0xffff < 0x1'ffff;
  });
}

void edit(const Step& step) {
  RegisterShadow shadows;
  // The first source has the last word.
  for (size_t source = step.info.sources.size(); source-- > 0;) {
    for (const unsigned top : step.source(source).tops()) {
      if (top >= bytes_of(step.info.sources[source]) || top >= bytes_of(step.info.results.front())) continue;
      const ShadowRef& shadow = step.source(source).at(top);
      const LaneMask same = step.lanes & lanes_with_fraction(step, source, top);
      add_lanes(shadows, top, shadow, same);
      if (shadow->precision->bytes != 4 || top != 3) continue;
      if (const LaneMask rounded = (step.lanes - same) & shadow->lanes & lanes_rounded(step, source))
        add_lanes(shadows, top, after_cut(step, shadow->only(rounded), *shadow->precision, top), rounded);
    }
  }
  step.give(0, shadows);
}

}  // namespace

void follow_bits(const Step& step) {
  using enum Opcode;
  const OpInfo& info = step.info;
  if (info.is(Mov) && info.sources.size() == 1 && info.results.size() == 1)
    return step.give(0, step.source(0));
  if (info.is(Mov, Resize, Prmt)) return copy_bytes(step);
  if (info.is(Shfl)) return shuffle(step, step.lanes, *step.event.provenance.source_lanes);
  if (info.is(Redux) && (info.combine == Combine::Min || info.combine == Combine::Max))
    return pick_lane(step);
  if (info.is(Shl, Shr, CvtInt)) return shift(step);
  if (info.is(And, Or, Xor, Lop3, Bfi, Add, Sub, Mad, Min, Max) && info.results.size() == 1 &&
      !ptx::is_float(info.type))
    return edit(step);
  if (ptx::is_float(info.type) && !info.is(Testp)) step.lose_track();
  step.give_nothing();
}

}  // namespace ptxemu::accuracy
