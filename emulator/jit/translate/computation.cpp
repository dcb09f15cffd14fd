#include "emulator/jit/translate/computation.h"

#include <algorithm>

#include "emulator/jit/translate/local_memory.h"
#include "emulator/jit/translate/memory.h"
#include "emulator/jit/translate/suspicion.h"
#include "emulator/machine/poison/sightings.h"

namespace ptxemu::jit {
namespace {

// Whether it is not finite, as may_bear_poison finds.
Ref has_full_exponent(TraceletWriter& out, const Op& op, const Term& result) {
  IrBuilder& ir = out.ir;
  const uint32_t exponents = op.watch & ~Op::kWatchZeros;
  const uint32_t ones = exponents & ~(exponents << 1);
  Ref word = out.math.value(result);
  if (word.bits() == 64) word = ir.resize(ir.binary("lshr", word, 32), 32, false);
  const Ref carries =
      ir.binary("and", ir.binary("add", ir.binary("and", word, exponents), ones), exponents + ones);
  return ir.compare("ne", carries, 0);
}

void watch(TraceletWriter& out, const TranslationJob& job, Term& result) {
  std::vector<bool>& passes_on = out.analysis.passes_on;
  const Op& op = job.op;
  if (job.flushed) out.bailouts.add_if(out.follows_flushes(), job.flushed);
  if (!job.is_arithmetic && op.watch == 0) return;
  const Term seen =
      op.info->guard ? out.math.choose(out.guard(*op.info), result, Algebra::constant(result.ref.bits(), 0))
                     : result;
  if (!job.is_arithmetic) return out.bailouts.add(has_full_exponent(out, op, seen));

  if (!op.info->guard && !job.is_twin) {
    result.computed_by = out.watched.size();
    out.watched.push_back(op.watch != 0);
    passes_on.resize(std::max(passes_on.size(), out.watched.size()));
    for (const Term& source : job.operands) {
      if (source.computed_by == Term::kNoOp) continue;
      if (!out.watched[source.computed_by] || (job.passes_on_non_finite && op.watch != 0))
        passes_on[source.computed_by] = true;
    }
    if (passes_on[result.computed_by]) return;
  }
  const Ref number = out.ir.as_float(seen.ref);
  if (op.watch != 0) return out.bailouts.add_non_finite(number);
  out.bailouts.add(out.ir.compare("uno", number, number), number.bits());
}

void show_first(TraceletWriter& out, const OpInfo& info, Sightings::Kind kind, const Ref& nans) {
  if (!nans) return;
  const Ref wanted =
      out.ir.load({Element::I32}, out.field({Element::Pointer}, offsetof(Context, wanted_nans)),
                  static_cast<int64_t>(sizeof(uint32_t) * Sightings::index_of(info, kind)), 4);
  out.bailouts.add_lanes(out.ir.binary("and", out.ir.binary("and", nans, wanted), out.lanes(info)));
}

// In a twin, in place of `watch`.
void follow(TraceletWriter& out, const TranslationJob& job, std::span<const Suspicion> sources,
            Term& result) {
  IrBuilder& ir = out.ir;
  if (job.is_arithmetic && result.ref.bits() == 32) {
    const Ref number = ir.as_float(result.ref);
    result.ref = job.unless(ir.compare("uno", number, number), number).ref;
  }
  Ref flushed;
  if (job.flushed) {
    flushed = ir.binary("and", out.math.mask(Algebra::of(job.flushed)), out.lanes(job.info));
    out.count_flush(flushed);
    flushed = ir.binary("and", flushed, ir.resize(out.follows_flushes(), 32, true));
  }
  const NanLanes nans = suspect(job, sources, flushed, result);
  show_first(out, job.info, Sightings::kBorn, nans.born);
  // The check looks only at the first op that computes with a NaN.
  const auto is_computed = [&](const Value& source) {
    const OpInfo* writer = job.info.routine->def_use.only_writer(source);
    return !source.is_register() || (writer != nullptr && job.info.routine->ops[writer->index()].watch != 0);
  };
  if (!std::ranges::all_of(job.info.sources, is_computed))
    show_first(out, job.info, Sightings::kHandedOn, nans.handed_on);
}

// Other formulas bail out where their results are undefined. In a twin, this one's may yet be dropped.
void watch_shift(TraceletWriter& out, const TranslationJob& job, Ref& undropped) {
  const Ref oversized = out.ir.compare("uge", job.value(1), ptx::bits_of(job.type()));
  if (!job.is_twin) return out.bailouts.add(oversized);
  const Ref lanes = out.math.mask(Algebra::of(oversized));
  undropped = undropped ? out.ir.binary("or", undropped, lanes) : lanes;
}

// The answer is a birth, or else has the poison of the library's arguments.
void follow_answer(TraceletWriter& out, const Op& op, Term& result) {
  const Ref lanes = out.math.mask(Algebra::of(has_full_exponent(out, op, result)));
  for (const Value& argument : op.info->arguments) {
    const Suspicion given = out.read_suspect(argument).suspicion;
    for (const Ref& lasting : {given[kUntilDecided], given[kUntilDropped]}) {
      if (lasting) out.bailouts.add_lanes(out.ir.binary("and", lasting, lanes));
    }
  }
  if (out.analysis.is_muted(*op.info)) return;
  Ref& held = result.suspicion[op.info->exponential ? kWhileNonFinite : kUntilDecided];
  held = held ? out.ir.binary("or", held, lanes) : lanes;
}

Results apply(TraceletWriter& out, const Op& op) {
  const OpInfo& info = *op.info;
  if (!has_formula(info)) return {};
  TranslationJob job(op, out.ir, out.math, out.bailouts);
  job.is_twin = out.is_twin();
  job.is_muted = out.analysis.is_muted(info);
  const bool follows = job.is_twin && computes_with_floats(info);
  std::vector<Suspicion> suspicions;
  Ref undropped;
  for (const Value& source : info.sources) {
    Term& operand = job.operands.emplace_back(out.read_suspect(source));
    if (only_moves(info)) continue;
    const bool is_shuffled = info.is(Opcode::Shfl) && job.operands.size() == 1;
    if (const Ref lanes = info.only_computes() ? std::exchange(operand.suspicion[kUntilDropped], {}) : Ref{})
      undropped = undropped ? out.ir.binary("or", undropped, lanes) : lanes;
    suspicions.push_back(follows || is_shuffled ? std::exchange(operand.suspicion, {}) : Suspicion{});
    operand = out.math.trust(operand);
  }
  const std::vector<Term> operands = job.operands;  // a formula may put others in their place
  job.active = out.active();
  job.whole_warps = out.analysis.target.block.count() % kWarpSize == 0;
  if (info.unwatched != nullptr && info.is(Opcode::Shl, Opcode::Shr) && !job.is_muted)
    watch_shift(out, job, undropped);
  Results results = apply_formula(job);
  if (results.empty()) return results;
  if (follows) {
    job.operands = operands;
    follow(out, job, suspicions, results.front());
  }
  if (job.is_twin && info.library_answer && (follows || only_moves(info))) {
    follow_answer(out, op, results.front());
    if (op.watch != 0) show_first(out, info, Sightings::kBorn, nan_lanes(job, results.front()));
  } else if (!follows) {
    watch(out, job, results.front());
  }
  if (info.is(Opcode::Shfl, Opcode::Vote)) out.log.add_exchange();
  if (info.is(Opcode::Shfl)) results.front().suspicion = shuffled(job, suspicions.front());
  for (size_t i = 0; undropped && i < results.size(); ++i) {
    results[i].suspicion[kUntilDropped] = undropped;
    if (info.results[i].width == Width::Predicate) results[i] = out.math.trust(results[i]);
  }
  const bool from_frame =
      std::ranges::any_of(operands, [](const Term& term) { return term.shape.from_frame; });
  for (Term& result : results)
    result.shape.from_frame |= from_frame && !result.shape.varying && result.ref.bits() != 1;
  return results;
}

Results results_of(TraceletWriter& out, const Op& op) {
  const OpInfo& info = *op.info;
  if (info.is(Opcode::FrameAddress)) return {frame_address(out, op)};
  if (!info.memory) return apply(out, op);
  if (info.dataflow() != Dataflow::Load) return {};
  Results results = load_local(out, info);
  return results.empty() ? write_load(out, op) : results;
}

void write_results(TraceletWriter& out, const OpInfo& info, Results results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Value& result = info.results[i];
    if (info.routine->replaces(info, result)) continue;
    results[i] = result.width == Width::Predicate
                     ? out.math.choose_predicate(out.guard(info), results[i], out.read(result))
                     : out.math.choose(out.guard(info), results[i], out.read_suspect(result));
  }
  for (size_t i = 0; i < results.size(); ++i) out.write(info.results[i], results[i]);
}

}  // namespace

bool is_plain(const Op& op) {
  const OpInfo& info = *op.info;
  return info.problem.empty() && info.careful == nullptr && !info.matrix && info.addresses.empty() &&
         (info.guard || op.run == info.body);
}

bool compute(TraceletWriter& out, const Op& op) {
  const OpInfo& info = *op.info;
  ++out.length;
  if (info.is(Opcode::Join)) return true;
  if (!is_plain(op)) return false;
  if (info.memory && info.dataflow() == Dataflow::Store) return hold_local_store(out, info);
  const Results results = results_of(out, op);
  write_results(out, info, results);
  return !results.empty();
}

}  // namespace ptxemu::jit
