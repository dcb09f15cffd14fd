// The instructions that compiled code computes itself. Each restates its handler for the ordinary case, and
// adds a bailout for every other. tests/jit compares the two.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "emulator/ir/op.h"

#include "emulator/jit/translate/terms.h"

namespace ptxemu::jit {

// An op in search of its formula. A formula takes each flag that it honours, and one that is left over leaves
// the op to its handler.
struct TranslationJob {
  TranslationJob(const Op& translated, IrBuilder& writer, Algebra& terms, Bailouts& gathered)
      : op(translated), info(*translated.info), ir(writer), math(terms), bailouts(gathered) {}

  bool take(Flag flag) {
    untaken &= ~bit_of(flag);
    return info.has(flag);
  }
  ptx::Type type() const { return info.type; }
  size_t results() const { return info.results.size(); }
  size_t sources() const { return info.sources.size(); }

  Ref value(size_t index) const { return math.value(operands[index]); }
  // A source of an integer type, with the bits of its cell beyond that type extended.
  Term integer(size_t index, ptx::Type as) const {
    return math.extend_in_cell(operands[index], ptx::bits_of(as), ptx::is_signed(as));
  }

  const Op& op;
  const OpInfo& info;
  uint32_t untaken = info.flags;
  IrBuilder& ir;
  Algebra& math;
  Bailouts& bailouts;
  std::vector<Term> operands;
  Ref active;                // the mask of the running lanes
  Ref follows_flushes;       // whether a product that comes to nothing needs care; empty if it never does
  bool whole_warps = false;  // every warp of the CTA has 32 threads
  bool passes_on_non_finite = false;  // set by a formula: a source's NaN or infinity makes the result one too
  bool is_arithmetic = false;         // set by a formula: the result is a float, and wrong if it is a NaN
};

using Results = std::vector<Term>;  // empty if the form is left to its handler

struct Formula {
  Opcode opcode;
  Results (*translate)(TranslationJob&);
};

std::span<const Formula> integer_formulas();
std::span<const Formula> float_formulas();
std::span<const Formula> approximate_formulas();
std::span<const Formula> conversion_formulas();
std::span<const Formula> collective_formulas();

bool has_formula(const OpInfo& info);  // for some form of its opcode
Results apply_formula(TranslationJob& job);

// A source as a float. With .ftz, a subnormal one bails out.
Ref float_source(TranslationJob& job, size_t index, bool flushes);
// A mul, or with three sources an fma.
Results float_product(TranslationJob& job, bool flushes);

}  // namespace ptxemu::jit
