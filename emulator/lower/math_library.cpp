// nvcc inlines the math library without a name or a line of its own, and the library answers a domain
// error with a constant. Users write such constants too: a -inf mask, a ray that misses. What tells them
// apart is company. The library's stand at the same source position as its polynomials, and are chosen by
// comparing a float with a literal. With -G nothing is inlined, and the library's are the functions
// without lines.
#include "emulator/lower/math_library.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <span>
#include <unordered_set>
#include <utility>

#include "emulator/common/float_format.h"
#include "emulator/lower/math_arguments.h"

namespace ptxemu {
namespace {

using numerics::kF32;
using numerics::kF64;
using ptx::Comparison;
using ptx::Type;

constexpr uint64_t kLibraryNanF64 = 0xfff8'0000'0000'0000;  // NAN in source is 0x7ff8...
constexpr unsigned kDeepestSearch = 6;
constexpr unsigned kNeighbourhood = 24;   // in ops
constexpr size_t kLargestFunction = 512;  // in registers

class Recogniser {
 public:
  Recogniser(const ptx::Module& module, Routine& routine)
      : routine_(routine),
        def_use_(routine.def_use),
        ops_(routine.ops),
        all_library_(is_library_function(module, *routine.function)) {
    for (uint32_t i = 0; i < ops_.size(); ++i) {
      if (all_library_ && is_float_parameter(info(i))) parameters_.push_back(info(i).results[0]);
      if (ends_polynomial(&info(i), 3)) polynomial_positions_.insert(info(i).instruction->location);
      if (all_library_ || is_library_work(info(i))) library_positions_.insert(info(i).instruction->location);
    }
  }

  void run() {
    for (uint32_t i = 0; i < ops_.size(); ++i) {
      if (info(i).results.size() != 1 || info(i).memory) continue;
      info(i).exponential |=
          info(i).has(kExponential) || (ops_[i].watch != 0 && scales_exponential(info(i), 2));
      const Opcode opcode = info(i).opcode;
      if (opcode == Opcode::Ex2) mark_exponent(i, 2 * kDeepestSearch);
      if (opcode == Opcode::Selp) consider_selection(i);
      if (opcode == Opcode::Mov) consider_move(i);
      if (opcode == Opcode::Fma || opcode == Opcode::Add) consider_arithmetic(i);
      if (opcode == Opcode::Xor || opcode == Opcode::Or || (opcode == Opcode::Mul && all_library_))
        consider_exponent(i);
    }
    for (uint32_t i = 0; i < ops_.size(); ++i) keep_arguments(i);
  }

 private:
  // The comparisons behind a predicate.
  struct Decision {
    std::vector<Value> tested;  // floats, traced back towards the function's arguments
    bool with_literal = false;
    bool equality = false;
    bool sign = false;
    bool wholeness = false;  // floor(x) == x
    bool finiteness = false;
  };

  OpInfo& info(uint32_t op) const { return routine_.infos[op]; }
  static bool is_float_parameter(const OpInfo& op) {
    return op.is(Opcode::Ld) && op.space == ptx::Space::Param && ptx::is_float(op.type) &&
           std::ranges::count(op.function->parameters, op.instruction->operands.back().elements.front().index,
                              &ptx::Operand::index) != 0;
  }
  static Type float_in(const Value& value) { return value.width == Width::Double ? Type::F64 : Type::F32; }
  bool among_library_work(const OpInfo& op) const {
    return library_positions_.contains(op.instruction->location);
  }

  const OpInfo* writer_of(const Value& value) const { return def_use_.only_writer(value); }
  std::optional<uint64_t> constant(const Value& value) const { return def_use_.constant(value); }

  bool is_infinity(const Value& value) const {
    return FloatLayout(float_in(value)).format.is_infinite(constant(value).value_or(0));
  }
  bool is_high_word_of_infinity(const Value& value) const {
    return !ptx::is_float(value.type) && value.width == Width::Word &&
           constant(value) == kF64.infinity() >> 32;
  }
  bool is_library_nan(const Value& value) const {
    return constant(value) == (value.width == Width::Double ? kLibraryNanF64 : kF32.canonical_nan());
  }

  // Horner's rule: each step multiplies the last by the variable, and adds a constant.
  bool ends_polynomial(const OpInfo* op, unsigned steps) const {
    if (steps == 0) return true;
    if (op == nullptr || !op->is(Opcode::Fma) || op->sources.size() != 3 || op->fused_with != nullptr ||
        !constant(op->sources[2]))
      return false;
    return ends_polynomial(writer_of(op->sources[0]), steps - 1) ||
           ends_polynomial(writer_of(op->sources[1]), steps - 1);
  }

  bool is_library_work(const OpInfo& op) const {
    if (ends_polynomial(&op, 3)) return true;
    if (op.is(Opcode::Setp) && op.sources.size() >= 2) {
      return (ptx::is_float(op.sources[1].type) && is_infinity(op.sources[1])) ||
             constant(op.sources[1]) == kF32.min_normal();
    }
    if (op.is(Opcode::Rsqrt)) return op.type == Type::F64 && op.has(Flag::Ftz);
    return op.is(Opcode::Ex2) || op.is(Opcode::Lg2);
  }

  // An exponential ends by multiplying ex2, or a polynomial, by a power of two that it builds from bits.
  bool scales_exponential(const OpInfo& op, unsigned depth) const {
    if (!(op.has(kMultiplies) || op.is(Opcode::Negate)) || !among_library_work(op)) return false;
    return std::ranges::any_of(op.sources, [&](const Value& source) {
      const OpInfo* writer = writer_of(source);
      if (writer == nullptr) return false;
      const bool built = writer->dataflow() == Dataflow::Copy &&
                         std::ranges::any_of(writer->sources, [&](const Value& part) {
                           const OpInfo* maker = writer_of(part);
                           return maker != nullptr && maker->dataflow() != Dataflow::Copy && !maker->memory &&
                                  !ptx::is_float(maker->results[0].type);
                         });
      return built || writer->is(Opcode::Ex2) || (depth != 0 && scales_exponential(*writer, depth - 1));
    });
  }

  // An exponent that overflows on its way into ex2 gives the same 0 or infinity that it would have anyway.
  void mark_exponent(uint32_t user, unsigned depth) {
    for (const Value& source : info(user).sources) {
      const DefUse::Ops writers = def_use_.writers(source);
      const auto later = std::ranges::lower_bound(writers, user);
      if (depth == 0 || later == writers.begin()) continue;
      const uint32_t op = *std::prev(later);
      OpInfo& writer = info(op);
      const Opcode opcode = writer.opcode;
      const bool arithmetic = opcode == Opcode::Mul || opcode == Opcode::Fma || opcode == Opcode::Lg2 ||
                              writer.dataflow() == Dataflow::Copy;
      if (!arithmetic || writer.instruction->location != info(user).instruction->location) continue;
      if (!std::exchange(writer.exponential, true)) mark_exponent(op, depth - 1);
    }
  }

  // Undoes what the library does to an argument before it tests it: abs, floor, scaling, taking a half.
  std::optional<Value> argument_behind(Value value) const {
    std::optional<Value> argument;
    for (unsigned depth = 0; depth < kDeepestSearch && value.is_register(); ++depth) {
      if (ptx::is_float(routine_.registers[value.reg].type)) value.type = routine_.registers[value.reg].type;
      if (ptx::is_float(value.type)) argument = value;
      const OpInfo* writer = writer_of(value);
      if (writer == nullptr || writer->memory || writer->sources.empty()) break;
      const Opcode opcode = writer->opcode;
      const bool rounds =
          writer->is(Opcode::Cvt, Opcode::CvtInt) && writer->sources[0].type == writer->results[0].type;
      const bool moves = writer->dataflow() == Dataflow::Copy && writer->sources.size() == 1;
      const OpInfo* scaled = opcode == Opcode::Selp ? writer_of(writer->sources[0]) : nullptr;
      const bool scales =
          scaled != nullptr && scaled->is(Opcode::Mul) && scaled->sources[0].reg == writer->sources[1].reg;
      if (opcode != Opcode::Abs && !rounds && !moves && !scales) break;
      value = writer->sources[scales ? 1 : 0];
      if (argument && writer->results.size() == 2 && value.width == Width::Double) value.type = Type::F64;
    }
    return argument;
  }

  uint32_t register_behind(const Value& value) const { return argument_behind(value).value_or(value).reg; }

  void gather(const Value& predicate, Decision& decision, unsigned depth = 0) const {
    const OpInfo* test = writer_of(predicate);
    if (test == nullptr || depth == kDeepestSearch) return;
    if (!test->is(Opcode::Setp) || test->sources.size() < 2) {
      for (const Value& source : test->sources) gather(source, decision, depth + 1);
      return;
    }
    const Comparison comparison = test->comparison;
    const std::optional<uint64_t> literal = constant(test->sources[1]);
    const bool equality = comparison == Comparison::Eq || comparison == Comparison::Neu;
    decision.with_literal |= literal.has_value();
    decision.equality |= equality;
    decision.finiteness |= is_infinity(test->sources[1]) ||
                           (literal == kF32.max_finite() && !ptx::is_float(test->sources[1].type));
    decision.wholeness |=
        equality && !literal && register_behind(test->sources[0]) == register_behind(test->sources[1]);
    decision.sign |= !equality && literal == 0;
    for (const Value& operand : std::span(test->sources).first(2)) {
      const std::optional<Value> argument = constant(operand) ? std::nullopt : argument_behind(operand);
      if (argument && std::ranges::count(decision.tested, argument->reg, &Value::reg) == 0)
        decision.tested.push_back(*argument);
    }
  }

  // The conditional branch that ends an op's block, or the one before the op, if it is the library's too.
  const OpInfo* branch_near(uint32_t op, int step) const {
    for (unsigned i = 0, at = op + step; i < kNeighbourhood && at < ops_.size(); ++i, at += step) {
      if (info(at).targets.empty()) continue;
      if (info(at).guard) return among_library_work(info(at)) ? &info(at) : nullptr;
      if (step > 0) break;
    }
    return nullptr;
  }

  void mark(uint32_t op, Type type, Decision decision) {
    if (const OpInfo* earlier = branch_near(op, -1)) gather(*earlier->guard, decision);
    if (all_library_) decision.tested = parameters_;
    OpInfo& answer = info(op);
    answer.library_answer = type;
    for (const Value& argument : decision.tested) {
      if (argument.reg == answer.results[0].reg && answer.dataflow() == Dataflow::Copy)
        continue;  // it is gone by then
      const DefUse::Ops writers = def_use_.writers(argument);
      if (!writers.empty() && writers.front() < op) answer.arguments.push_back(argument);
    }
    ops_[op].watch = exponent_bits(type);
  }

  // A choice between two constants, such as 0 and inf, that only feeds another choice.
  bool is_spare_choice(const Value& value) const {
    const OpInfo* writer = writer_of(value);
    return writer != nullptr && writer->is(Opcode::Selp) && writer->library_answer &&
           def_use_.readers(value).size() == 1 && constant(writer->sources[0]) &&
           constant(writer->sources[1]);
  }

  // Whether a value is what library code makes of an argument that a decision tested.
  bool is_function_of(const Value& value, const Decision& decision) const {
    bool library = false;
    bool argument = false;
    std::vector<Value> pending{value};
    std::unordered_set<uint32_t> seen;
    for (size_t next = 0; next < pending.size() && seen.size() < kLargestFunction; ++next) {
      const Value at = pending[next];
      if (!at.is_register() || !seen.insert(at.reg).second) continue;
      if (std::ranges::count(decision.tested, at.reg, &Value::reg) != 0) {
        argument = true;
        continue;
      }
      for (const uint32_t op : def_use_.writers(at)) {
        library |= is_library_work(info(op)) || info(op).library_answer || info(op).is(Opcode::Clz);
        if (!info(op).memory) pending.insert(pending.end(), info(op).sources.begin(), info(op).sources.end());
      }
    }
    return library && argument;
  }

  // Users choose such constants too: mask == 0 ? -inf : score, or x > 0 ? f(x) : inf.
  bool is_answer(const Value& arm, const Value& other, const Decision& decision) const {
    const bool nan = is_library_nan(arm);
    if (!ptx::is_float(arm.type) || (!nan && !is_infinity(arm))) return false;
    if (all_library_) return true;
    if (constant(other)) {
      const bool positive = !FloatLayout(float_in(arm)).format.is_negative(*constant(arm));
      return nan ? is_infinity(other) : is_library_nan(other) || (decision.sign && positive);
    }
    return decision.finiteness ||
           ((nan || (decision.with_literal && !decision.sign)) && is_function_of(other, decision));
  }

  void consider_selection(uint32_t op) {
    OpInfo& selection = info(op);
    if (selection.sources.size() != 3 || !among_library_work(selection)) return;
    Decision decision;
    gather(selection.sources[2], decision);
    if (decision.tested.empty() && !all_library_) return;

    Type type = float_in(selection.results[0]);
    uint8_t arms = 0;
    for (unsigned arm = 0; arm < 2; ++arm) {
      const Value& value = selection.sources[arm];
      if (is_spare_choice(value)) {
        // It is made on every call, so the birth is put off until it is chosen.
        const uint32_t spare = def_use_.writers(value).front();
        type = *std::exchange(info(spare).library_answer, std::nullopt);
        info(spare).arguments.clear();
        ops_[spare].watch = 0;
      } else if (is_high_word_of_infinity(value)) {
        type = Type::F64;
      } else if (!is_answer(value, selection.sources[1 - arm], decision)) {
        continue;
      }
      arms |= 1U << arm;
    }
    if (arms == 0) return;
    selection.answering_sources = arms;
    selection.exponential = !decision.equality;
    mark(op, type, decision);
  }

  // One of several writes to a result, made just before or just after the branch that decides.
  void consider_move(uint32_t op) {
    OpInfo& move = info(op);
    if (move.sources.size() != 1 || def_use_.writers(move.results[0]).size() < 2) return;
    if (all_library_ && is_high_word_of_infinity(move.sources[0])) return mark(op, Type::F64, {});
    if (!ptx::is_float(move.sources[0].type)) return;
    const bool nan = is_library_nan(move.sources[0]);
    if (!nan && !is_infinity(move.sources[0])) return;
    if (all_library_) {
      Decision decision;
      if (const OpInfo* branch = branch_near(op, -1)) gather(*branch->guard, decision);
      move.exponential = !decision.equality;
      return mark(op, float_in(move.results[0]), decision);
    }
    for (const int side : {1, -1}) {
      const OpInfo* branch = branch_near(op, side);
      if (branch == nullptr) continue;
      Decision decision;
      gather(*branch->guard, decision);
      const bool beside_polynomial = polynomial_positions_.contains(branch->instruction->location);
      // A user's loop may start from an infinity too, so of those only lgamma's, yn's and logb's count.
      const bool pole = !beside_polynomial ? side > 0 && decision.equality && decision.with_literal &&
                                                 move.results[0].width == Width::Double
                        : side > 0 ? decision.wholeness
                                   : decision.finiteness;
      // jn and yn refuse a negative order, which is an integer.
      const bool answers = decision.tested.empty() ? nan && decision.sign && beside_polynomial : nan || pole;
      if (answers) return mark(op, float_in(move.results[0]), decision);
    }
  }

  // x * inf + inf in log, and x + inf in exp.
  void consider_arithmetic(uint32_t op) {
    OpInfo& sum = info(op);
    if (sum.sources.size() < 2 || !ptx::is_float(sum.sources[0].type) || !sum.sources[0].is_register() ||
        !among_library_work(sum))
      return;
    if (!std::ranges::all_of(std::span(sum.sources).subspan(1),
                             [&](const Value& source) { return is_infinity(source); }))
      return;
    sum.library_answer = float_in(sum.results[0]);
    sum.exponential = sum.is(Opcode::Add);
    sum.arguments = {argument_behind(sum.sources[0]).value_or(sum.sources[0])};
    sum.argument_is_scaled = is_scaled_in_place(sum.arguments.front());
  }

  bool is_scaled_in_place(const Value& value) const {
    return std::ranges::any_of(def_use_.writers(value), [&](uint32_t op) {
      return info(op).is(Opcode::Mul) && constant(info(op).sources[1]) == std::bit_cast<uint64_t>(0x1p54);
    });
  }

  // A finding gives the function's own argument, not what the library has made of it.
  void keep_arguments(uint32_t index) {
    OpInfo& op = info(index);
    if (ops_[index].watch == 0 || op.memory || op.matrix || (op.instruction->location == 0 && !all_library_))
      return;
    const bool meets_domain = op.is(Opcode::Sqrt, Opcode::Rsqrt, Opcode::Lg2) ||
                              (op.is(Opcode::Mul) && is_infinity(op.sources.back()));
    const bool may_fail =
        (meets_domain && (all_library_ || polynomial_positions_.contains(op.instruction->location))) ||
        scales_exponential(op, 0);
    if (!op.library_answer && !may_fail) return;
    std::vector<Value> arguments = all_library_ ? parameters_ : likely_arguments(op);
    if (arguments.empty()) return;
    for (const Value& tested : op.arguments) {
      if (!op.argument_is_scaled && std::ranges::count(arguments, tested.reg, &Value::reg) == 0)
        arguments.push_back(tested);
    }
    op.arguments = std::move(arguments);
    op.argument_is_scaled = false;
  }

  // pow, rcbrt and rhypot turn a zero into an infinity by setting its exponent.
  void consider_exponent(uint32_t op) {
    const OpInfo& logic = info(op);
    if (logic.sources.size() != 2 || logic.results[0].width != Width::Word || !among_library_work(logic))
      return;
    if (ptx::is_float(logic.results[0].type)) return;
    const uint64_t mask = constant(logic.sources[1]).value_or(constant(logic.sources[0]).value_or(0));
    if (mask != kF32.infinity() && mask != kF64.infinity() >> 32) return;
    mark(op, mask == kF32.infinity() ? Type::F32 : Type::F64, {});
  }

  Routine& routine_;
  const DefUse& def_use_;
  std::vector<Op>& ops_;
  const bool all_library_;
  std::vector<Value> parameters_;  // the floats that a library function was called with
  std::unordered_set<uint32_t> library_positions_;
  std::unordered_set<uint32_t> polynomial_positions_;
};

}  // namespace

bool is_library_function(const ptx::Module& module, const ptx::Function& function) {
  return !function.is_kernel && std::ranges::count(module.targets, "debug") != 0 &&
         std::ranges::all_of(function.body, [](const ptx::Instruction& each) { return each.location == 0; });
}

void recognise_math_library(const ptx::Module& module, Routine& routine) {
  Recogniser(module, routine).run();
}

}  // namespace ptxemu
