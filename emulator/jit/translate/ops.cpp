#include "emulator/jit/translate/ops.h"

#include "emulator/jit/translate/memory.h"

namespace ptxemu::jit {
namespace {

// As may_bear_poison does.
void bail_on_exponents(TraceletWriter& out, const Op& op, const Term& result) {
  IrBuilder& ir = out.ir;
  const uint32_t exponents = op.watch & ~Op::kWatchZeros;
  const uint32_t ones = exponents & ~(exponents << 1);
  Ref word = out.math.value(result);
  if (word.bits() == 64) word = ir.resize(ir.binary("lshr", word, 32), 32, false);
  const Ref carries =
      ir.binary("and", ir.binary("add", ir.binary("and", word, exponents), ones), exponents + ones);
  out.bailouts.add(ir.compare("ne", carries, 0));
}

void watch(TraceletWriter& out, uint32_t index, const TranslationJob& job, Term& result) {
  Analysis& analysis = out.analysis;
  const Op& op = job.op;
  if (!job.is_arithmetic && op.watch == 0) return;
  const Term seen =
      op.info->guard ? out.math.choose(out.guard(*op.info), result, Algebra::constant(result.ref.bits(), 0))
                     : result;
  if (!job.is_arithmetic) return bail_on_exponents(out, op, seen);

  if (!op.info->guard) {
    result.computed_by = index;
    for (const Term& source : job.operands) {
      if (source.computed_by == Term::kNoOp) continue;
      if (analysis.routine.ops[source.computed_by].watch == 0 || (job.passes_on_non_finite && op.watch != 0))
        analysis.passes_on[source.computed_by] = true;
    }
  }
  if (analysis.passes_on[index]) return;
  const Ref number = out.ir.as_float(seen.ref);
  if (op.watch != 0) return out.bailouts.add_non_finite(number);
  out.bailouts.add(out.ir.compare("uno", number, number), number.bits());
}

Results compute(TraceletWriter& out, uint32_t index) {
  const Op& op = out.analysis.routine.ops[index];
  const OpInfo& info = *op.info;
  if (info.memory) return info.dataflow() == Dataflow::Load ? write_load(out, index) : Results{};
  if (!has_formula(info)) return {};
  TranslationJob job(op, out.ir, out.math, out.bailouts);
  for (const Value& source : info.sources) job.operands.push_back(out.read(source));
  job.active = out.active();
  if ((op.watch & Op::kWatchZeros) != 0)
    job.follows_flushes =
        out.ir.compare("ne", out.field({Element::I32}, offsetof(Context, follows_flushes)), 0);
  job.whole_warps = out.analysis.target.block.count() % kWarpSize == 0;
  Results results = apply_formula(job);
  if (!results.empty()) watch(out, index, job, results.front());
  return results;
}

void write_results(TraceletWriter& out, const OpInfo& info, Results results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Value& result = info.results[i];
    if (out.analysis.routine.replaces(info, result)) continue;
    results[i] = result.width == Width::Predicate
                     ? out.math.choose_predicate(out.guard(info), results[i], out.read(result))
                     : out.math.choose(out.guard(info), results[i], out.read(result));
  }
  for (size_t i = 0; i < results.size(); ++i) out.write(info.results[i], results[i]);
}

}  // namespace

bool write_op(TraceletWriter& out, uint32_t op) {
  const OpInfo& info = out.analysis.routine.infos[op];
  const bool is_plain = info.problem.empty() && info.careful == nullptr && !info.matrix &&
                        info.addresses.empty() &&
                        (info.guard || out.analysis.routine.ops[op].run == info.body);
  Results results = is_plain ? compute(out, op) : Results{};
  const bool computed = info.is(Opcode::Join) || !results.empty();
  if (computed) {
    write_results(out, info, std::move(results));
  } else if (!is_plain || !info.memory || info.dataflow() != Dataflow::Store || !write_store(out, op)) {
    out.end();
    out.call_handler(op);
  }
  out.pass(op);
  return !computed;
}

}  // namespace ptxemu::jit
