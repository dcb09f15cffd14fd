// Formulas for isa/collective.cpp, where the whole warp is named and present.
#include "emulator/jit/translate/formulas.h"

namespace ptxemu::jit {
namespace {

bool takes_whole_warp(TranslationJob& job) {
  if (!job.whole_warps || job.info.guard || job.operands.back().shape.number() != UINT32_MAX ||
      !job.take(Flag::Sync))
    return false;
  job.bailouts.add(job.ir.compare("ne", job.active, UINT32_MAX));
  return true;
}

Results shuffle(TranslationJob& job) {
  using enum Flag;
  const Flag mode = job.take(Up) ? Up : job.take(Down) ? Down : job.take(Bfly) ? Bfly : Idx;
  job.take(Idx);
  const Term& amount = job.operands[1];
  const std::optional<uint64_t> bounds = job.operands[2].shape.number();
  const bool broadcasts = mode == Idx && bounds == 31 && amount.shape.uniform();
  if (!bounds || !(broadcasts || amount.shape.constant) || !takes_whole_warp(job)) return {};

  const Ref values = job.math.lanes(job.operands[0]);
  Results results;
  if (broadcasts) {
    results = {Algebra::of(job.ir.extract(values, job.ir.binary("and", amount.ref, 31))),
               Algebra::constant(1, 1)};
  } else {
    Pattern from;
    uint32_t in_range = 0;
    const auto segment = static_cast<int64_t>(*bounds >> 8 & 31);
    for (int64_t lane = 0; lane < kWarpSize; ++lane) {
      const auto by = static_cast<int64_t>((*amount.shape.constant + amount.shape.at(lane)) & 31);
      const int64_t limit = (lane & segment) | (static_cast<int64_t>(*bounds & 31) & ~segment);
      const int64_t wanted = mode == Up     ? lane - by
                             : mode == Down ? lane + by
                             : mode == Bfly ? lane ^ by
                                            : (lane & segment) | (by & ~segment);
      const bool valid = mode == Up ? wanted >= limit : wanted <= limit;
      from[lane] = valid ? wanted : lane;
      in_range |= (valid ? 1U : 0U) << lane;
    }
    results = {Algebra::of(job.ir.shuffle(values, values, from)),
               Algebra::of_mask(IrBuilder::literal(Element::I32, in_range))};
  }
  results.resize(job.results());
  return results;
}

Results vote(TranslationJob& job) {
  IrBuilder& ir = job.ir;
  if (!takes_whole_warp(job)) return {};
  const Ref ayes = job.math.mask(job.operands[0]);
  if (job.take(Flag::Ballot)) return {Algebra::of(ayes)};
  if (job.take(Flag::All)) return {Algebra::of(ir.compare("eq", ayes, UINT32_MAX))};
  return job.take(Flag::Any) ? Results{Algebra::of(ir.compare("ne", ayes, 0))} : Results{};
}

Results active_mask(TranslationJob& job) {
  return job.info.guard ? Results{} : Results{Algebra::of(job.active)};
}

constexpr Formula kCollectiveFormulas[] = {
    {Opcode::Shfl, shuffle}, {Opcode::Vote, vote}, {Opcode::Activemask, active_mask}};

}  // namespace

std::span<const Formula> collective_formulas() { return kCollectiveFormulas; }

}  // namespace ptxemu::jit
