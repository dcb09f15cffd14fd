#include "emulator/jit/translate/suspicion.h"

#include <algorithm>

#include "emulator/common/float_format.h"

namespace ptxemu::jit {
namespace {

bool is_lone_float(ptx::Type type) {
  using enum ptx::Type;
  return type == F32 || type == F64 || type == F16 || type == Bf16;
}

// The lanes in which a float is of some class.
class Classes {
 public:
  Classes(const TranslationJob& job, const Term& term, ptx::Type type)
      : job_(job),
        format_(FloatLayout(type).format),
        magnitude_(job.ir.binary("and", job.math.value(term), format_.sign_bit() - 1)) {}

  Ref zero() const { return where("eq", 0); }
  Ref non_finite() const { return where("sge", format_.infinity()); }
  Ref nan() const { return where("sgt", format_.infinity()); }

 private:
  Ref where(std::string_view relation, uint64_t bits) const {
    return job_.math.mask(Algebra::of(job_.ir.compare(relation, magnitude_, bits)));
  }

  const TranslationJob& job_;
  numerics::Format format_;
  Ref magnitude_;
};

}  // namespace

bool only_moves(const OpInfo& info) {
  return info.is(Opcode::Selp) ||
         (info.is(Opcode::Mov) && info.sources.size() == 1 && info.results.size() == 1);
}

bool computes_with_floats(const OpInfo& info) {
  const auto is_known = [](const Value& value) { return is_lone_float(value.type); };
  return (info.dataflow() == Dataflow::Compute || info.is(Opcode::Negate)) && info.results.size() == 1 &&
         (is_known(info.results.front()) || info.is(Opcode::Setp)) &&
         std::ranges::all_of(info.sources, is_known);
}

NanLanes suspect(const TranslationJob& job, std::span<const Suspicion> sources, const Ref& flushed,
                 Term& result) {
  IrBuilder& ir = job.ir;
  const OpInfo& info = job.info;
  if (info.is(Opcode::Setp)) return {};
  const auto add = [&](Ref& lanes, const Ref& more) {
    if (more) lanes = lanes ? ir.binary("or", lanes, more) : more;
  };
  const auto both = [&](const Ref& a, const Ref& b) { return a ? ir.binary("and", a, b) : a; };
  const auto unless = [&](const Ref& a, const Ref& b) { return both(a, ir.binary("xor", b, UINT32_MAX)); };
  const ptx::Type type = info.results.front().type;
  const Classes made(job, result, type);

  Suspicion& lanes = result.suspicion = {};
  Ref had_nan;
  Ref had_non_finite;
  for (size_t i = 0; i < sources.size(); ++i) {
    add(lanes[kWhileNonFinite], sources[i][kWhileNonFinite]);
    add(lanes[kWhileZero], sources[i][kWhileZero]);
    Ref lasting = sources[i][kUntilDecided];
    if (lasting && info.is(Opcode::Min, Opcode::Max) && ptx::bits_of(type) >= 32) {
      const Ref chosen = job.math.mask(Algebra::of(ir.compare("eq", job.value(i), result.ref)));
      lasting = both(lasting, ir.binary("or", chosen, made.non_finite()));
    }
    add(lanes[kUntilDecided], lasting);
    const Classes source(job, job.operands[i], info.sources[i].type);
    add(had_nan, source.nan());
    add(had_non_finite, source.non_finite());
  }
  lanes[kWhileNonFinite] = both(lanes[kWhileNonFinite], made.non_finite());
  lanes[kWhileZero] = both(lanes[kWhileZero], made.zero());
  add(lanes[kWhileZero], flushed);
  // The bits of an f64 NaN depend on the order of the host's operands, so none may get out.
  if (type == ptx::Type::F64 && job.is_arithmetic) add(lanes[kWhileNonFinite], made.nan());
  if (job.op.watch == 0 || job.is_muted) return {};
  NanLanes nans{unless(made.nan(), had_nan), both(made.nan(), had_nan)};
  for (const Suspicion& source : sources) {
    for (const Ref& suspect : {source[kWhileNonFinite], source[kUntilDecided]})
      nans.handed_on = suspect ? unless(nans.handed_on, suspect) : nans.handed_on;
  }
  add(lanes[kWhileNonFinite], nans.born);
  add(lanes[info.exponential ? kWhileNonFinite : kUntilDecided],
      unless(made.non_finite(), ir.binary("or", made.nan(), had_non_finite)));
  return nans;
}

Ref nan_lanes(const TranslationJob& job, const Term& result) {
  const ptx::Type type = job.info.results.front().type;
  return is_lone_float(type) ? Classes(job, result, type).nan() : Ref{};
}

Suspicion shuffled(TranslationJob& job, Suspicion offered) {
  for (Ref& lanes : offered) {
    if (!lanes) continue;
    job.operands.front() =
        Algebra::of(job.ir.resize(job.math.condition(Algebra::of_mask(lanes), 32), 32, true));
    lanes = job.math.mask(Algebra::of(job.ir.compare("slt", apply_formula(job).front().ref, 0)));
  }
  return offered;
}

}  // namespace ptxemu::jit
