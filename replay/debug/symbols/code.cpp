#include "replay/debug/symbols/code.h"

#include <algorithm>

#include "support/command_error.h"
#include "support/text.h"

namespace ptxemu::debug {
namespace {

// nvcc gives a prologue the line of the declaration, and no column.
bool is_in_prologue(const ptx::Module& module, const ptx::Function& function,
                    const ptx::Instruction& instruction) {
  const auto place_of = [&](const ptx::Instruction& each) {
    const std::vector<SourceFrame> stack = source_stack(module, function, each);
    return stack.empty() ? std::pair(0U, 0U) : std::pair(stack.front().line, stack.front().column);
  };
  const auto first = place_of(function.body.front());
  if (first.second != 0 || first.first == 0 || place_of(instruction) != first) return false;
  const auto end = std::ranges::find_if(
      function.body, [&](const ptx::Instruction& each) { return place_of(each) != first; });
  return end != function.body.end() && &instruction < &*end && place_of(*end).second != 0;
}

}  // namespace

ModuleCode::ModuleCode(std::shared_ptr<const ptx::Module> module)
    : module_(std::move(module)), dwarf_(*module_) {
  for (const ptx::Function& function : module_->functions) {
    for (const ptx::Instruction& instruction : function.body)
      instructions_.try_emplace(instruction.line, &function, &instruction);
  }
  for (const Die& entry : dwarf_.entries()) {
    if (entry.is_variable()) variable_names_.insert(entry.name);
  }
}

const ptx::Function* ModuleCode::function(std::string_view name) const {
  const auto found = std::ranges::find(module_->functions, name, &ptx::Function::name);
  return found != module_->functions.end() ? &*found : nullptr;
}

const std::vector<Activation>& ModuleCode::activations(uint32_t ptx_line) const {
  const auto [known, is_new] = activations_.try_emplace(ptx_line);
  if (const auto found = is_new ? instructions_.find(ptx_line) : instructions_.end();
      found != instructions_.end()) {
    const auto [function, instruction] = found->second;
    known->second = describe(*function, *instruction);
    known->second.back().is_prologue = is_in_prologue(*module_, *function, *instruction);
  }
  return known->second;
}

// An optimised build says in .loc what it inlined. With -G only DWARF does.
std::vector<Activation> ModuleCode::describe(const ptx::Function& function,
                                             const ptx::Instruction& instruction) const {
  const auto activation = [&](const SourceFrame& frame) {
    return Activation{bare_name(demangle(frame.function.empty() ? function.name : frame.function)),
                      frame.file, frame.line, frame.line == 0 || is_library_file(frame.file)};
  };
  const std::vector<SourceFrame> stack = source_stack(*module_, function, instruction);
  if (stack.empty())
    return {{bare_name(demangle(function.name)), module_->name, instruction.line, !module_->files.empty()}};

  std::vector<Activation> found;
  const std::vector<const Die*> scopes = dwarf_.scopes_at(instruction.line);
  if (scopes.empty()) {
    std::transform(stack.rbegin(), stack.rend(), std::back_inserter(found), activation);
    return found;
  }
  SourceFrame frame;
  std::vector<const Die*> own;
  const auto close = [&] {
    found.push_back(activation(frame));
    found.back().scopes = std::exchange(own, {});
  };
  for (const Die* scope : scopes) {
    if (scope->tag == "inlined_subroutine") {
      const auto file = module_->files.find(scope->number("call_file").value_or(0));
      frame.file = file != module_->files.end() ? file->second : "";
      frame.line = scope->number("call_line").value_or(0);
      close();
      const Die& callee = dwarf_.declaration_of(*scope);
      frame.function = callee.linkage_name.empty() ? callee.name : callee.linkage_name;
    }
    own.push_back(scope);
  }
  frame.file = stack.front().file;
  frame.line = stack.front().line;
  close();
  return found;
}

const Activation* ModuleCode::user_activation(uint32_t ptx_line) const {
  const std::vector<Activation>& all = activations(ptx_line);
  const auto own =
      std::find_if(all.rbegin(), all.rend(), [](const Activation& each) { return !each.is_library; });
  return own != all.rend() ? &*own : nullptr;
}

bool ModuleCode::is_prologue(const Op& op) const {
  return std::ranges::any_of(activations(op.info->instruction->line), &Activation::is_prologue);
}

std::vector<const Activation*> ModuleCode::user_stack(const BlockHistory::Step& step) const {
  std::vector<const Activation*> stack;
  const auto add = [&](const Op* op) {
    for (const Activation& activation : activations(op->info->instruction->line)) {
      if (!activation.is_library && !activation.is_prologue) stack.push_back(&activation);
    }
  };
  std::ranges::for_each(*step.calls, add);
  add(step.op);
  return stack;
}

const ModuleCode& CaptureCode::operator[](capture::Id module) {
  if (!codes_[module])
    codes_[module] = std::make_unique<ModuleCode>(must(capture_.parse(capture_.modules()[module])));
  return *codes_[module];
}

}  // namespace ptxemu::debug
