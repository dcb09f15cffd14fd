#include "replay/accuracy/code_facts.h"

#include <algorithm>
#include <unordered_set>

namespace ptxemu::accuracy {
namespace {

constexpr size_t kMostWriters = 8;    // of a function's result: one for each of its branches
constexpr size_t kLibraryReach = 48;  // in ops, for code without lines

bool adds_rounder(const OpInfo& op, const DefUse& def_use) {
  if (!op.is(Opcode::Add, Opcode::Fma, Opcode::Mad) ||
      (op.type != ptx::Type::F32 && op.type != ptx::Type::F64))
    return false;
  const double unit = op.type == ptx::Type::F32 ? 0x1p23 : 0x1p52;
  return std::ranges::any_of(
      std::span(op.sources).last(op.is(Opcode::Add) ? 2 : 1), [&](const Value& addend) {
        const double size = std::abs(Datum{op.type, def_use.constant(addend).value_or(0)}.number());
        return std::abs(size - 1.5 * unit) <= 1024 || size == unit;
      });
}

// Two steps of Horner's rule: an fma multiplies the last one's result by the variable that that one did.
bool continues_polynomial(const OpInfo& op, const DefUse& def_use) {
  if (!op.is(Opcode::Fma) || op.fused_with != nullptr) return false;
  for (const size_t side : {0, 1}) {
    const OpInfo* last = def_use.only_writer(op.sources[side]);
    const Value& variable = op.sources[1 - side];
    if (last != nullptr && last->is(Opcode::Fma) && last->fused_with == nullptr && variable.is_register() &&
        !def_use.constant(variable) &&
        (last->sources[0].reg == variable.reg || last->sources[1].reg == variable.reg))
      return true;
  }
  return false;
}

// For each op, whether it takes the result of a function in its statement, and feeds no other there.
std::vector<bool> find_ops_after_functions(const Routine& routine) {
  const auto each_writer = [&](const OpInfo& op, auto visit) {
    for (const Value& source : op.sources) {
      const DefUse::Ops writers = routine.def_use.writers(source);
      for (const uint32_t writer : writers.first(std::min(writers.size(), kMostWriters))) {
        if (routine.infos[writer].instruction->location == op.instruction->location) visit(writer);
      }
    }
  };
  const auto is_function = [&](const OpInfo& op) {
    return op.is(Opcode::Ex2, Opcode::Lg2) || continues_polynomial(op, routine.def_use);
  };
  std::vector<bool> after(routine.infos.size());
  for (const OpInfo& op : routine.infos) {
    after[op.index()] = is_function(op);
    each_writer(op, [&](uint32_t writer) { after[op.index()] = after[op.index()] || after[writer]; });
  }
  std::vector<bool> before(after.size());
  for (size_t i = after.size(); i-- > 0;) {
    if (before[i] || is_function(routine.infos[i]))
      each_writer(routine.infos[i], [&](uint32_t writer) { before[writer] = true; });
    after[i] = after[i] && !before[i];
  }
  return after;
}

}  // namespace

// nvcc inlines the library without a name, at the position of the call. What gives it away is its
// polynomials.
CodeFacts::CodeFacts(std::shared_ptr<const Program> program, const Routine& routine, Ledger& ledger)
    : program_(std::move(program)),
      ledger_(ledger),
      ops_(routine.infos.size()),
      follows_function_(find_ops_after_functions(routine)) {
  std::unordered_set<uint32_t> positions;
  for (const OpInfo& op : routine.infos) {
    const size_t at = op.index();
    ops_[at].rounds_on_purpose = adds_rounder(op, routine.def_use);
    if (!ops_[at].rounds_on_purpose && !op.library_answer && !continues_polynomial(op, routine.def_use))
      continue;
    if (op.instruction->location != 0) {
      positions.insert(op.instruction->location);
      continue;
    }
    for (size_t i = at - std::min(at, kLibraryReach); i < std::min(at + kLibraryReach, ops_.size()); ++i)
      ops_[i].is_library = true;
  }
  const auto has_position = [](const OpInfo& op) {
    return op.instruction != nullptr && op.instruction->location != 0;
  };
  const bool is_all_library = !program_->module->files.empty() && !routine.function->is_kernel &&
                              std::ranges::none_of(routine.infos, has_position) &&
                              std::ranges::any_of(ops_, &OpFacts::is_library);
  for (const OpInfo& op : routine.infos) {
    ops_[op.index()].is_library |=
        is_all_library || (has_position(op) && positions.contains(op.instruction->location));
  }
}

Line CodeFacts::own_line(const OpInfo& op) {
  OpFacts& facts = ops_[op.index()];
  if (!facts.line) {
    const ptx::Module& module = *program_->module;
    const std::optional<SourceFrame> frame = user_frame(module, *op.function, *op.instruction);
    facts.is_users = frame && !is_library_file(frame->file);
    facts.line = frame ? ledger_.line_at(frame->file, frame->line)
                       : ledger_.line_at(op.function->name, op.instruction->line);
  }
  return *facts.line;
}

std::optional<Line> CodeFacts::line(const OpInfo& op) {
  const Line own = own_line(op);
  return ops_[op.index()].is_users ? std::optional(own) : std::nullopt;
}

}  // namespace ptxemu::accuracy
