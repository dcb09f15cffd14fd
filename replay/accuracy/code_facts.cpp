#include "replay/accuracy/code_facts.h"

#include <algorithm>
#include <unordered_set>

namespace ptxemu::accuracy {
namespace {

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

// Horner's rule, whose coefficients may have been selected.
bool ends_polynomial(const OpInfo* op, const DefUse& def_use, unsigned steps) {
  if (steps == 0) return true;
  if (op == nullptr || !op->is(Opcode::Fma) || op->fused_with != nullptr) return false;
  const OpInfo* choice = def_use.only_writer(op->sources[2]);
  if (!def_use.constant(choice != nullptr && choice->is(Opcode::Selp) ? choice->sources[0] : op->sources[2]))
    return false;
  return ends_polynomial(def_use.only_writer(op->sources[0]), def_use, steps - 1) ||
         ends_polynomial(def_use.only_writer(op->sources[1]), def_use, steps - 1);
}

}  // namespace

// nvcc inlines the library without a name, at the position of the call. What gives it away is its
// polynomials.
CodeFacts::CodeFacts(std::shared_ptr<const Program> program, const Routine& routine, Ledger& ledger)
    : program_(std::move(program)), ledger_(ledger), ops_(routine.infos.size()) {
  std::unordered_set<uint32_t> positions;
  for (const OpInfo& op : routine.infos) {
    const size_t at = op.index();
    ops_[at].rounds_on_purpose = adds_rounder(op, routine.def_use);
    if (!ops_[at].rounds_on_purpose && !op.library_answer && !ends_polynomial(&op, routine.def_use, 3))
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
