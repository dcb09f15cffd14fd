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

  bool watches_zeros() const { return (op.watch & Op::kWatchZeros) != 0; }
  // The bits of `result`, or else those of a device's f32 NaN where `nan` holds. Only a twin goes on there.
  Term unless(const Ref& nan, const Ref& result, unsigned compared_bits = 32) const;

  Ref value(size_t index) const { return math.value(operands[index]); }
  // A source of an integer type, with the bits of its cell beyond that type extended.
  Term integer(size_t index, ptx::Type as) const {
    return math.extend_in_cell(operands[index], ptx::bits_of(as), ptx::is_signed(as));
  }

  const Op& op;
  const OpInfo& info;
  uint64_t untaken = info.flags;
  IrBuilder& ir;
  Algebra& math;
  Bailouts& bailouts;
  std::vector<Term> operands;
  Ref active;  // the mask of the running lanes
  bool is_muted = false;
  bool is_twin = false;               // NaNs are no reason to bail out, and must have the device's bits
  Ref flushed;                        // set by a formula: a result of zero that the checks would remember
  bool whole_warps = false;           // every warp of the CTA has 32 threads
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
std::span<const Formula> half_formulas();
std::span<const Formula> conversion_formulas();
std::span<const Formula> collective_formulas();

bool has_formula(const OpInfo& info);  // for some form of its opcode
Results apply_formula(TranslationJob& job);

std::string_view float_relation(ptx::Comparison comparison);  // empty if only integers have it
// A source as a float. With .ftz, a subnormal one bails out.
Ref float_source(TranslationJob& job, size_t index, bool flushes);
// Between the low bits of a word and an f32. A NaN stays some NaN only on the way up.
Ref widen_half(IrBuilder& ir, const Ref& word, ptx::Type half);
Ref narrow_to_half(IrBuilder& ir, const Ref& number, ptx::Type half);
Ref extreme_of_numbers(IrBuilder& ir, const Ref& a, const Ref& b, bool is_max);
// A mul, or with three sources an fma.
Results float_product(TranslationJob& job, bool flushes);

}  // namespace ptxemu::jit
