#include "emulator/machine/poison/float_poison.h"

#include "emulator/common/float_format.h"
#include "emulator/machine/events/library_event.h"

namespace ptxemu {
namespace {

// The worst poison in what one element of a result is made of.
const Poison* inherit(std::span<const PoisonedDatum> sources, unsigned element, unsigned elements) {
  const Poison* worst = nullptr;
  for_each_part(sources, element, elements, [&](size_t source, const Datum&, ByteRange bytes) {
    const Poison& poison = sources[source].poison;
    if ((poison.bytes & bytes.mask()) != 0 && (worst == nullptr || poison.taint > worst->taint))
      worst = &poison;
  });
  return worst;
}

bool is_born_narrow(const Birth& birth) {
  if (birth.library) return ptx::bits_of(birth.library->type) == 8;
  const std::vector<Value>& born_as = birth.site.op->info->results;
  return !born_as.empty() && ptx::bits_of(ptx::element_of(born_as.front().type)) == 8;
}

// Dividing by such an infinity gives the zero that the whole fraction would.
bool is_pole(const Poison& poison) {
  return poison.taint == Taint::Infinity && !poison.birth->library &&
         poison.birth->site.op->info->is(Opcode::Div, Opcode::Rcp);
}

template <class Test>
bool any_element(uint64_t bits, unsigned bytes, const Poison& poison, Test test) {
  using namespace numerics;
  // One byte in eight looks like an fp8 NaN, so those count only if they were made or stored as such.
  const bool narrow = bytes == 1 || is_born_narrow(*poison.birth) || std::popcount(poison.bytes) == 1;
  for (const Format format : {kF64, kF32, kF16, kBf16, kE5m2, kE4m3}) {
    const unsigned size = format.width() / 8;
    for (unsigned at = 0; at + size <= bytes && (size > 1 || narrow); at += size) {
      if ((poison.bytes >> (at + size - 1) & 1) != 0 && test(format, bits >> at * 8 & low_bits(size * 8)))
        return true;
    }
  }
  return false;
}

// These two take the floats that lie `shift` bits up in the values. AVX2 compares only signed numbers.
__attribute__((target_clones("avx2", "default"))) LaneMask lanes_beyond(int64_t most, numerics::Format format,
                                                                        unsigned shift,
                                                                        const Lanes<uint64_t>& values) {
  const uint64_t mask = format.sign_bit() - 1;
  uint64_t lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= static_cast<int64_t>(values[lane] >> shift & mask) > most ? kLaneBit<uint64_t>[lane] : 0;
  return {static_cast<uint32_t>(lanes)};
}

// Appends two bits that tell zero, finite, infinite and NaN apart.
__attribute__((target_clones("avx2", "default"))) void add_float_classes(numerics::Format format,
                                                                         unsigned shift,
                                                                         const uint64_t* __restrict values,
                                                                         uint64_t* __restrict traits) {
  const uint64_t mask = format.sign_bit() - 1;
  const auto most = static_cast<int64_t>(format.max_finite());
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const auto magnitude = static_cast<int64_t>(values[lane] >> shift & mask);
    traits[lane] = 4 * traits[lane] + (magnitude > 0 ? 1 : 0) + (magnitude > most ? 1 : 0) +
                   (magnitude > most + 1 ? 1 : 0);
  }
}

}  // namespace

bool is_exponential(const Poison& poison) {
  return !poison.birth->library && poison.birth->site.op->info->exponential;
}

LaneMask non_finite_lanes(ptx::Type type, const Lanes<uint64_t>& values, FloatClass least) {
  const FloatLayout layout(type);
  uint64_t most = layout.format.max_finite();
  if (least == FloatClass::Nan && !layout.format.is_nan(most + 1)) ++most;
  LaneMask lanes;
  for (unsigned element = 0; element < layout.count; ++element)
    lanes |= lanes_beyond(static_cast<int64_t>(most), layout.format, element * layout.format.width(), values);
  return lanes;
}

void float_traits(const Step& step, Lanes<uint64_t>& traits) {
  traits.fill(0);
  for (const unsigned lane : step.flushable) traits[lane] = 1;
  const auto add_operand = [&](ptx::Type type, const Lanes<uint64_t>& values, bool may_be_chosen) {
    if (!ptx::is_float(type)) return;
    const FloatLayout layout(type);
    for (unsigned element = 0; element < layout.count; ++element) {
      add_float_classes(layout.format, element * layout.format.width(), values.data(), traits.data());
      for (unsigned lane = 0; may_be_chosen && lane < kWarpSize; ++lane) {
        const bool is_result = layout.element(values[lane] ^ step.results[0][lane], element) == 0;
        traits[lane] = 2 * traits[lane] + (is_result ? 1 : 0);
      }
    }
  };
  add_operand(step.info.results[0].type, step.results[0], false);
  for (size_t i = 0; i < step.sources.size(); ++i)
    add_operand(step.info.sources[i].type, step.sources[i], step.info.decides() && step.poisoned(i));
}

Poison float_poison(Step& step, unsigned lane, const Datum& result, std::span<const PoisonedDatum> sources) {
  const FloatLayout layout(result.type);
  Poison whole;
  for (unsigned element = 0; element < layout.count; ++element) {
    const uint64_t value = layout.element(result.bits, element);
    const uint8_t bytes = layout.bytes_of(element);
    const Poison* from = inherit(sources, element, layout.count);
    const Taint inherited = from != nullptr ? from->taint : Taint::None;

    if (!layout.format.is_finite(value)) {
      // A NaN or infinity among the sources that has no poison is the program's own: uploaded, or spelled
      // out.
      const Taint taint = layout.format.is_nan(value) ? Taint::Nan : Taint::Infinity;
      if (is_born(result, element, sources)) {
        if (!step.warp.cta().context().mutes(step.op)) whole.merge(step.bear(taint, bytes, lane));
      } else if (inherited == taint) {
        whole.merge(from->on(bytes));
      }
    } else if (inherited == Taint::Infinity || inherited == Taint::Undefined) {
      // A choice keeps an affected operand only if that operand is what it chose.
      const bool chosen = std::ranges::any_of(sources, [&](const PoisonedDatum& source) {
        return &source.poison == from && source.type == result.type &&
               layout.element(source.bits, element) == value;
      });
      const bool is_limit =
          is_exponential(*from) || (step.info.is(Opcode::Div, Opcode::Rcp) && is_pole(*from));
      if (!is_limit && (!step.info.decides() || chosen)) whole.merge(from->on(bytes));
    } else if (layout.format.is_zero(value)) {
      if (inherited == Taint::Flushed) {
        whole.merge(from->on(bytes));
      } else if (step.flushable.has(lane) && step.take_flush()) {
        whole.merge(step.bear(Taint::Flushed, bytes, lane));
      }
    }
  }
  return whole;
}

bool still_nan(uint64_t bits, unsigned bytes, const Poison& poison) {
  return any_element(bits, bytes, poison,
                     [](numerics::Format format, uint64_t value) { return format.is_nan(value); });
}

bool still_infinite(uint64_t bits, unsigned bytes, const Poison& poison) {
  return any_element(bits, bytes, poison,
                     [](numerics::Format format, uint64_t value) { return format.is_infinite(value); });
}

}  // namespace ptxemu
