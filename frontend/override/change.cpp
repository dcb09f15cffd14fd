#include "frontend/override/change.h"

#include <algorithm>
#include <array>

#include "frontend/override/power.h"
#include "frontend/ptxas/editor.h"
#include "frontend/verifier.h"

namespace ptxemu {
namespace {

using ptx::Instruction;
using ptx::Rounding;

constexpr std::array<std::string_view, kChanges> kNames = {"no-ftz", "exact", "unfuse", "pow",
                                                           "rn",     "rz",    "rm",     "rp"};

bool is_fma(const Instruction& instruction) {
  return instruction.is_one_of({"fma", "mad"}) && ptx::is_float(instruction.type()) &&
         !instruction.has("relu") && !instruction.has("oob");
}

// ptxas leaves alone a sum that names its rounding.
bool may_be_fused(const Instruction& instruction) {
  return instruction.is_one_of({"add", "sub"}) && ptx::is_float(instruction.type()) &&
         instruction.rounding == Rounding::None;
}

// PTX has no exact form of these, so they take a flag of the emulator's own.
bool is_function(const Instruction& instruction) {
  return instruction.is_one_of({"rsqrt", "ex2", "lg2", "sin", "cos", "tanh"}) &&
         instruction.type() == ptx::Type::F32;
}

bool drop(Instruction& instruction, std::string_view flag) {
  return std::erase(instruction.flags, flag) != 0;
}

bool set_rounding(Instruction& instruction, Rounding rounding) {
  const Rounding old = instruction.rounding;
  const bool implied = old == Rounding::None && instruction.is_one_of({"add", "sub", "mul"});
  const bool named = old == Rounding::Rn || old == Rounding::Rz || old == Rounding::Rm || old == Rounding::Rp;
  if ((!implied && !named) || rounding == (implied ? Rounding::Rn : old)) return false;
  instruction.rounding = rounding;
  return true;
}

bool edit_modifiers(Change change, Instruction& instruction) {
  switch (change) {
    case Change::NoFtz: return drop(instruction, "ftz");
    case Change::Exact:
      if (!drop(instruction, "approx") && !drop(instruction, "full")) return false;
      instruction.rounding = Rounding::Rn;
      return true;
    case Change::Unfuse:
      if (!may_be_fused(instruction)) return false;
      instruction.rounding = Rounding::Rn;
      return true;
    case Change::Pow: return false;
    case Change::Rn: return set_rounding(instruction, Rounding::Rn);
    case Change::Rz: return set_rounding(instruction, Rounding::Rz);
    case Change::Rm: return set_rounding(instruction, Rounding::Rm);
    case Change::Rp: break;
  }
  return set_rounding(instruction, Rounding::Rp);
}

// Nothing, unless PTX has the form that results.
std::optional<Instruction> modified(Change change, const ptx::Module& module, const ptx::Function& function,
                                    const Instruction& old) {
  if (old.form == nullptr || std::ranges::none_of(old.types, ptx::is_float)) return std::nullopt;
  Instruction instruction = old;
  if (!edit_modifiers(change, instruction)) return std::nullopt;
  ptx::verify(module, function, instruction);
  return instruction.form != nullptr ? std::optional(std::move(instruction)) : std::nullopt;
}

void split(const Instruction& fma, fuse::Replacement& replacement) {
  const std::string modifiers =
      std::string(".").append(ptx::name_of(fma.rounding)).append(fma.has("ftz") ? ".ftz" : "");
  const std::string type = std::string(".").append(ptx::name_of(fma.type()));
  const ptx::Operand product =
      replacement.glue("mul" + modifiers + type, fma.type(), {fma.operands[1], fma.operands[2]});
  replacement.finish("add" + modifiers + (fma.has("sat") ? ".sat" : "") + type, {product, fma.operands[3]});
}

// First, so that the other changes to a power's ex2 reach all that stands for it.
bool change_powers(const ptx::Module& module, ptx::Function& function, const ChangeChooser& choose) {
  fuse::Editor editor(function);
  for (const Instruction& instruction : function.body) {
    const std::optional<FastPower> power = fast_power_at(function, instruction);
    if (power && choose(module, function, instruction).has(Change::Pow)) mend_power(function, *power, editor);
  }
  return editor.apply();
}

// Returns whether anything changed.
bool change_function(const ptx::Module& module, ptx::Function& function, const ChangeChooser& choose) {
  bool changed = change_powers(module, function, choose);
  fuse::Editor editor(function);
  for (uint32_t index = 0; index < function.body.size(); ++index) {
    Instruction& instruction = function.body[index];
    if (std::ranges::none_of(instruction.types, ptx::is_float)) continue;
    const Changes changes = choose(module, function, instruction);
    for (size_t i = 0; i < kChanges; ++i) {
      if (!changes.has(static_cast<Change>(i))) continue;
      if (auto next = modified(static_cast<Change>(i), module, function, instruction)) {
        instruction = *std::move(next);
        changed = true;
      }
    }
    if (instruction.form == nullptr) continue;
    if (changes.has(Change::Exact) && is_function(instruction)) {
      instruction.flags.emplace_back("exact");
      changed = true;
    }
    if (changes.has(Change::Unfuse) && is_fma(instruction)) split(instruction, editor.replace(index));
  }
  return editor.apply() || changed;
}

}  // namespace

std::string_view name_of(Change change) { return kNames.at(static_cast<size_t>(change)); }

std::optional<Change> change_named(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found != kNames.end() ? std::optional(static_cast<Change>(found - kNames.begin())) : std::nullopt;
}

bool applies(Change change, const ptx::Module& module, const ptx::Function& function,
             const Instruction& instruction) {
  if (instruction.form == nullptr) return false;
  if (change == Change::Pow) return fast_power_at(function, instruction).has_value();
  return (change == Change::Exact && is_function(instruction)) ||
         (change == Change::Unfuse && is_fma(instruction)) || modified(change, module, function, instruction);
}

std::shared_ptr<const ptx::Module> with_changes(std::shared_ptr<const ptx::Module> module,
                                                const ChangeChooser& choose) {
  auto copy = std::make_shared<ptx::Module>(*module);
  bool changed = false;
  for (ptx::Function& function : copy->functions) changed |= change_function(*copy, function, choose);
  return changed ? copy : std::move(module);
}

}  // namespace ptxemu
