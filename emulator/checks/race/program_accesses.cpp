#include "emulator/checks/race/program_accesses.h"

#include <algorithm>

#include "emulator/common/launch_directives.h"

namespace ptxemu::race {
namespace {

bool may_be_global(const OpInfo& info) {
  const ptx::Space space = info.memory ? info.memory->space : info.space;
  return (space == ptx::Space::Generic || space == ptx::Space::Global) && !info.has(kMbarrier);
}

// One that CUTLASS wrote, whatever wraps it. A kernel that only uses CuTe or CUTLASS's parts is its user's.
// The names are too long to demangle.
bool is_cutlass_kernel(const std::string& symbol) {
  return symbol.find("7cutlass") != std::string::npos &&
         std::ranges::any_of(std::array{"4gemm6kernel", "4conv6kernel", "4fmha6kernel"},
                             [&](const char* scope) { return symbol.find(scope) != std::string::npos; });
}

}  // namespace

ProgramAccesses::ProgramAccesses(std::shared_ptr<const Program> program) : program_(std::move(program)) {
  // GCC's -muniform-simt keeps its lanes' masks in this.
  is_in_lockstep_ = std::ranges::count(program_->module->variables, "__nvptx_uni", &ptx::Variable::name) != 0;
  // Triton's kernels come from Python, and require their size of block.
  const ptx::Module& module = *program_->module;
  replicates_loads_ =
      std::ranges::any_of(module.files, [](const auto& file) { return file.second.ends_with(".py"); }) &&
      std::ranges::any_of(module.functions, [](const ptx::Function& each) {
        return size_in_directive(each, "reqntid").has_value();
      });
  is_of_cutlass_ = is_cutlass_kernel(program_->kernel().function->name);
  for (const Routine& routine : program_->routines) {
    roles_.emplace_back(routine);
    for (const OpInfo& info : routine.infos) {
      has_volatile_ |= info.order == MemoryOrder::Volatile;
      if (!may_be_global(info)) continue;
      if (info.writes_memory()) writers_.push_back(&info);
      // An atomic whose result is dropped cannot tell whom it came after, even if it acquires, as Triton's
      // do.
      const bool is_blind = info.is(Opcode::Atom) && !routine.def_use.result_is_used(info);
      if (info.memory && role_of(info).observes && !is_blind) strong_readers_.push_back(&info);
    }
  }
}

const LoadUses* ProgramAccesses::uses_of(const OpInfo& load) const {
  const auto [entry, is_new] = uses_.try_emplace(&load);
  if (is_new) entry->second = LoadUses::of(load);
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace ptxemu::race
