#include "emulator/machine/poison/step.h"

#include <algorithm>

namespace ptxemu {
namespace {

// Tracing reads every operand of every step, so wider vectors pay here.
__attribute__((target_clones("avx2", "default"))) void read_all(const Warp& warp,
                                                                const std::vector<Value>& values,
                                                                Lanes<uint64_t>* pool) {
  for (size_t i = 0; i < values.size(); ++i) warp.read(values[i], pool[i]);
}

}  // namespace

std::span<Lanes<uint64_t>> keep_values(const Warp& warp, const std::vector<Value>& values,
                                       std::vector<Lanes<uint64_t>>& pool) {
  if (pool.size() < values.size()) pool.resize(values.size());
  read_all(warp, values, pool.data());
  return {pool.data(), values.size()};
}

Step::Step(Stepper& stepper, Warp& stepped, const Op& stepped_op)
    : warp(stepped),
      op(stepped_op),
      info(*op.info),
      frame(warp.frame()),
      policy(warp.cta().context().policy),
      active(warp.active()),
      lanes(warp.guard_passes(info)),
      sources(keep_values(warp, info.sources, stepper.sources_)),
      stepper_(stepper) {
  const size_t count = info.results.size();
  if (stepper.results_.size() < count) stepper.results_.resize(count);
  if (stepper.result_poisons_.size() < count) stepper.result_poisons_.resize(count);
  results = {stepper.results_.data(), count};
  for (size_t i = 0; i < count; ++i) given(i).clear(LaneMask::all());
}

void Step::keep_results() { read_all(warp, info.results, results.data()); }

Poison Step::poison_of(const Value& value, unsigned lane) const {
  Poison poison = frame.poison.at(value.slot, lane);
  const uint64_t bits = poison ? poison.bits() & bits_under(byte_mask(bytes_of(value))) : 0;
  return std::move(poison).on_bits(bits);
}

LaneMask Step::poisoned() const {
  LaneMask any;
  for (size_t i = 0; i < sources.size(); ++i) any |= poisoned(i);
  return any;
}

void Step::give_also(size_t result, unsigned lane, const Poison& poison) const {
  Poison whole = given(result).at(lane);
  whole.merge(poison);
  give(result, lane, whole);
}

void Step::commit_poison() {
  for (size_t i = 0; i < results.size(); ++i) {
    const Slot slot = info.results[i].slot;
    frame.poison.clear(slot, lanes | ~op.preserve);
    frame.poison.take(slot, given(i));
  }
}

void Step::add_witness(const Value& value, const Lanes<uint64_t>& bits,
                       std::shared_ptr<const LanePoisons> poisons) {
  extra_witnesses_.push_back({value, bits, std::move(poisons)});
  birth_.reset();
}

void Step::forget_witnesses() {
  extra_witnesses_.clear();
  birth_.reset();
}

Poison Step::bear(Taint taint, uint8_t bytes, unsigned lane, const Object& object) {
  if (!birth_ || birth_->object.start != object.start || birth_taint_ != taint) {
    Birth birth{warp.site(&op), {}, object};
    // Only a float's birth has a past, and a cast's. Births that kept every ancestor would grow without end.
    const auto precedes = [&](Taint earlier) {
      return earlier != Taint::Undefined &&
             (taint == Taint::Undefined ? earlier <= Taint::Nan : earlier < taint);
    };
    const auto ancestors = [&](const Value& value) -> std::shared_ptr<const LanePoisons> {
      const LaneMask poisoned = frame.poison.lanes(value.slot) & lanes;
      if (taint > Taint::Nan || !poisoned) return nullptr;
      auto poisons = std::make_shared<LanePoisons>();
      for (const unsigned each : poisoned) {
        const WarpPoison& held = frame.poison.in(value.slot);
        if (precedes(held.group_of(each).poison.taint)) (*poisons)[each] = held.at(each);
      }
      return poisons;
    };
    if (extra_witnesses_.empty()) {
      for (size_t i = 0; i < sources.size(); ++i) birth.operands.push_back({info.sources[i], sources[i]});
      for (const Value& argument : info.arguments)
        warp.read(argument, birth.operands.emplace_back(Witness{argument}).bits);
    } else {
      birth.operands = extra_witnesses_;
    }
    for (Witness& witness : birth.operands) {
      if (!witness.poisons) witness.poisons = ancestors(witness.value);
    }
    birth_ = std::make_shared<const Birth>(std::move(birth));
    birth_taint_ = taint;
  }
  return {birth_, taint, bytes, static_cast<uint8_t>(lane)};
}

bool Step::take_flush() {
  if (has_flush_ || stepper_.flushes_left_ == 0) return has_flush_;
  --stepper_.flushes_left_;
  return has_flush_ = true;
}

Poison Step::dated(Poison poison, unsigned lane, const Object& object) {
  if (poison.taint != Taint::Unwritten || poison.birth) return poison;
  return bear(Taint::Unwritten, poison.bytes, lane, object).on_bits(poison.bits());
}

Poison Step::spoiled(Poison poison, uint8_t bytes, unsigned lane) {
  if (poison.taint < Taint::Unwritten) return {};
  Poison result = dated(std::move(poison), lane).on(bytes);
  if (result) result.taint = std::max(result.taint, Taint::Garbage);
  return result;
}

Poison Step::representative(const Poison& poison) {
  if (!poison.birth || poison.birth->library) return poison;
  const Poison& kept = stepper_.stored_.try_emplace(poison.birth->site.op, poison).first->second;
  return kept.taint == poison.taint && kept.birth->object.start == poison.birth->object.start
             ? Poison(kept).on_bits(poison.bits())
             : poison;
}

LaneMask Step::report_garbage(PoisonUse::Kind kind, const Value& value, LaneMask among) {
  LaneMask garbage;
  for (const unsigned lane : frame.poison.lanes(value.slot) & among) {
    const Poison poison = poison_of(value, lane);
    if (poison.taint == Taint::Undefined && kind == PoisonUse::Kind::Address) {
      warp.cta().outcome().repeats.steers = true;
      warp.cta().report_poison(warp, op, lane, kind, poison);
    }
    if (poison.taint < Taint::Unwritten) continue;
    garbage |= LaneMask::only(lane);
    warp.cta().outcome().repeats.steers |= kind == PoisonUse::Kind::Address;
    if (poison.taint != Taint::Excused) warp.cta().report_poison(warp, op, lane, kind, dated(poison, lane));
  }
  return garbage;
}

}  // namespace ptxemu
