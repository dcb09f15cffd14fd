#include "emulator/machine/poison/integer_poison.h"

#include "emulator/common/float_format.h"
#include "emulator/ir/undefined.h"
#include "emulator/machine/poison/step.h"

namespace ptxemu {
namespace {

// Of the lanes whose source, less the bits outside `mask`, lies in a range that may wrap.
template <class C>
[[gnu::always_inline]] inline LaneMask lanes_within(const Lanes<C>& cells, C mask, C first, C last) {
  C lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    lanes |= (cells[lane] & mask) - first <= last - first ? kLaneBit<C>[lane] : 0;
  return {static_cast<uint32_t>(lanes)};
}

__attribute__((target_clones("avx2", "default"))) LaneMask lanes_within(const Warp& warp, const Value& value,
                                                                        uint64_t mask, uint64_t first,
                                                                        uint64_t last) {
  return value.width == Width::Double
             ? lanes_within<uint64_t>(warp.at<Lanes<uint64_t>>(value.slot), mask, first, last)
             : lanes_within<uint32_t>(warp.at<Lanes<uint32_t>>(value.slot), mask, first, last);
}

// A quick test, which errs on the side of care.
LaneMask doubtful_lanes(const Warp& warp, const OpInfo& info) {
  const Value& last = info.sources.back();
  const uint64_t all = low_bits(ptx::bits_of(last.type));
  const unsigned bits = ptx::bits_of(info.type);
  if (info.is(Opcode::Shl, Opcode::Shr)) return lanes_within(warp, last, all, bits, all);
  if (info.is(Opcode::Div, Opcode::Rem))
    return lanes_within(warp, last, all, 0, 0) | lanes_within(warp, last, all, all, all);
  if (last.type != ptx::Type::F32 && last.type != ptx::Type::F64) return LaneMask::all();
  const numerics::Format format = FloatLayout(last.type).format;
  const uint64_t beyond = last.type == ptx::Type::F32
                              ? std::bit_cast<uint32_t>(static_cast<float>(uint64_t{1} << (bits - 1)))
                              : std::bit_cast<uint64_t>(static_cast<double>(uint64_t{1} << (bits - 1)));
  return lanes_within(warp, last, ptx::is_signed(info.type) ? format.sign_bit() - 1 : all, beyond, all);
}

}  // namespace

const Op* run_unless_undefined(Warp& warp, const Op* op) {
  const OpInfo& info = *op->info;
  const bool is_trial = op->slots.front().bank() == Bank::Scratch;
  if (warp.supervised() || is_trial) return info.unwatched(warp, op);
  const auto source = [&](const Value& value, unsigned lane) {
    return Datum{value.type, warp.read(value, lane) & low_bits(ptx::bits_of(value.type))};
  };
  for (const unsigned lane : doubtful_lanes(warp, info) & warp.active()) {
    if (!is_undefined(info, source(info.sources.front(), lane), source(info.sources.back(), lane))) continue;
    if (warp.cta().context().mutes(*op)) break;
    return warp.trip(op);
  }
  return info.unwatched(warp, op);
}

void bear_undefined(Step& step) {
  const OpInfo& info = step.info;
  if (step.warp.cta().context().mutes(step.op)) return;
  bool has_witnesses = false;
  for (const unsigned lane : step.lanes) {
    const Datum first{info.sources.front().type, step.sources.front()[lane]};
    const Datum last{info.sources.back().type, step.sources.back()[lane]};
    // The earlier cause is the better one to tell of. A cast keeps its float's as an ancestor.
    const Taint given = step.given(0).at(lane).taint;
    if (!is_undefined(info, first, last) || (given >= Taint::Undefined && given != Taint::Infinity)) continue;
    const uint64_t result = step.results[0][lane];
    const uint64_t differing = host_result(info, first, last).value_or(~result) ^ result;
    const uint8_t bytes = bytes_over(differing) & byte_mask(bytes_of(info.results.front()));
    if (bytes == 0) continue;
    if (!std::exchange(has_witnesses, true)) {
      for (size_t i = 0; i < info.sources.size(); ++i) step.add_witness(info.sources[i], step.sources[i]);
      step.add_witness(info.results.front(), step.results[0], std::make_shared<LanePoisons>());
    }
    step.give(0, lane, step.bear(Taint::Undefined, bytes, lane));
  }
}

}  // namespace ptxemu
