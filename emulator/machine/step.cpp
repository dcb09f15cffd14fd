#include "emulator/machine/step.h"

#include <algorithm>

namespace ptxemu {
namespace {

template <class T>
std::span<T> first(std::vector<T>& pool, size_t count) {
  if (pool.size() < count) pool.resize(count);
  return {pool.data(), count};
}

}  // namespace

Step::Step(Stepper& stepper, Warp& stepped, const Op& stepped_op)
    : warp(stepped),
      op(stepped_op),
      info(*op.info),
      frame(warp.frame()),
      policy(warp.cta().context().policy),
      active(warp.active()),
      lanes(warp.guard_passes(info)),
      sources(first(stepper.sources_, info.sources.size())),
      results(first(stepper.results_, info.results.size())),
      stepper_(stepper) {
  for (size_t i = 0; i < sources.size(); ++i) warp.read(info.sources[i], sources[i]);
  std::fill_n(given_.begin(), results.size(), 0);
}

void Step::keep_results() {
  for (size_t i = 0; i < results.size(); ++i) warp.read(info.results[i], results[i]);
}

Poison Step::poison_of(const Value& value, unsigned lane) const {
  const Poison& poison = frame.poison.at(value.slot, lane);
  return poison.on(poison.bytes & byte_mask(bytes_of(value)));
}

void Step::give(size_t result, unsigned lane, Poison poison) {
  if (!poison) {
    given_[result] &= ~LaneMask::only(lane).bits;
    return;
  }
  first(stepper_.result_poisons_, results.size())[result][lane] = std::move(poison);
  given_[result] |= LaneMask::only(lane).bits;
}

void Step::give_also(size_t result, unsigned lane, const Poison& poison) {
  if (!LaneMask{given_[result]}.has(lane)) return give(result, lane, poison);
  stepper_.result_poisons_[result][lane].merge(poison);
}

void Step::commit_poison() {
  for (size_t i = 0; i < results.size(); ++i) {
    const Slot slot = info.results[i].slot;
    frame.poison.clear(slot, lanes | ~op.preserve);
    for (const unsigned lane : LaneMask{given_[i]})
      frame.poison.set(slot, lane, std::move(stepper_.result_poisons_[i][lane]));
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
    // Only a float's birth has a past. Births that kept every ancestor would grow without end.
    const auto ancestors = [&](const Value& value) -> std::shared_ptr<const LanePoisons> {
      const LaneMask poisoned = frame.poison.lanes(value.slot) & lanes;
      if (taint > Taint::Nan || !poisoned) return nullptr;
      auto poisons = std::make_shared<LanePoisons>();
      for (const unsigned each : poisoned) {
        const Poison& poison = frame.poison.at(value.slot, each);
        if (poison.taint < taint) (*poisons)[each] = poison;
      }
      return poisons;
    };
    if (extra_witnesses_.empty()) {
      for (size_t i = 0; i < sources.size(); ++i) birth.operands.push_back({info.sources[i], sources[i]});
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
  if (birth_ && birth_taint_ == Taint::Flushed) return true;
  if (stepper_.flushes_left_ == 0) return false;
  --stepper_.flushes_left_;
  return true;
}

Poison Step::dated(Poison poison, unsigned lane, const Object& object) {
  if (poison.taint != Taint::Unwritten || poison.birth) return poison;
  return bear(Taint::Unwritten, poison.bytes, lane, object);
}

Poison Step::spoiled(const Poison& poison, uint8_t bytes, unsigned lane) {
  if (poison.taint < Taint::Unwritten) return {};
  Poison result = dated(poison, lane).on(bytes);
  if (result) result.taint = std::max(poison.taint, Taint::Garbage);
  return result;
}

Poison Step::representative(const Poison& poison) {
  if (!poison.birth) return poison;
  const Poison& kept = stepper_.stored_.try_emplace(poison.birth->site.op, poison).first->second;
  return kept.taint == poison.taint && kept.birth->object.start == poison.birth->object.start
             ? kept.on(poison.bytes)
             : poison;
}

LaneMask Step::report_garbage(PoisonUse::Kind kind, const Value& value, LaneMask among) {
  LaneMask garbage;
  for (const unsigned lane : frame.poison.lanes(value.slot) & among) {
    const Poison poison = poison_of(value, lane);
    if (poison.taint < Taint::Unwritten) continue;
    garbage |= LaneMask::only(lane);
    if (poison.taint != Taint::Excused) warp.cta().report_poison(warp, op, lane, kind, dated(poison, lane));
  }
  return garbage;
}

}  // namespace ptxemu
