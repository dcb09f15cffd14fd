#include "emulator/lower/lower.h"

#include <algorithm>
#include <set>
#include <utility>

#include "emulator/common/address_map.h"
#include "emulator/isa/system_calls.h"
#include "emulator/lower/ordering.h"
#include "emulator/lower/routine.h"
#include "emulator/lower/scope.h"
#include "emulator/lower/tcgen05.h"
#include "frontend/references.h"

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;

// The functions that a kernel can come to, and the shared variables that they name.
class Reach {
 public:
  Reach(const ptx::Module& module, uint32_t kernel) : module_(module), seen_(module.functions.size()) {
    seen_[kernel] = true;
    functions.push_back(kernel);
    for (size_t next = 0; next < functions.size();) scan(module.functions[functions[next++]]);
    std::ranges::stable_sort(shared, {}, &ptx::Variable::line);
  }

  std::vector<uint32_t> functions;  // the kernel first
  std::vector<const ptx::Variable*> shared;
  bool uses_heap = false;
  bool uses_tensor_memory = false;

 private:
  void add(uint32_t index) {
    if (seen_[index]) return;
    seen_[index] = true;
    const ptx::Function& function = module_.functions[index];
    if (function.defined && !function.is_kernel) functions.push_back(index);
    if (!function.defined && isa::needs_device_heap(function.name)) uses_heap = true;
  }

  void scan(const ptx::Function& function) {
    auto visit = [&](const ptx::Operand& operand) {
      if (operand.kind == Kind::Function) add(operand.index);
      const ptx::Variable* variable = ptx::variable_of(module_, function, operand);
      if (variable != nullptr && variable->space == ptx::Space::Shared &&
          seen_shared_.insert(variable).second) {
        shared.push_back(variable);
      }
    };
    for (const ptx::Instruction& instruction : function.body) {
      ptx::for_each_operand(instruction.operands, visit);
      uses_tensor_memory |= instruction.opcode == "tcgen05";
      const bool indirect =
          instruction.opcode == "call" &&
          std::ranges::count(instruction.operands, Kind::Register, &ptx::Operand::kind) != 0;
      if (!indirect || std::exchange(calls_indirectly_, true)) continue;
      for (const uint32_t callee : ptx::functions_pointed_to(module_)) add(callee);
    }
  }

  const ptx::Module& module_;
  std::vector<bool> seen_;
  std::set<const ptx::Variable*> seen_shared_;
  bool calls_indirectly_ = false;
};

}  // namespace

Result<std::shared_ptr<const Program>> lower_kernel(const std::shared_ptr<const ptx::Module>& module,
                                                    uint32_t kernel, const Symbols& symbols,
                                                    const LoweringOptions& options) {
  const auto at = [&](const ptx::Function& function, Error error) {
    error.where = SourcePos{module->name, function.line, 1};
    return error;
  };
  const auto program = std::make_shared<Program>();
  program->module = module;
  program->gpu = options.gpu;
  ProgramScope scope{*program, *module, symbols, options};
  const Reach reach(*module, kernel);
  program->order_matters = program->uses_heap = reach.uses_heap;

  Result<std::vector<Placement>> parameters = lay_out_arguments(module->functions[kernel]);
  if (!parameters) return at(module->functions[kernel], parameters.error());
  program->parameters = *std::move(parameters);
  Result<SharedLayout> shared = lay_out_shared(*options.gpu, reach.shared, scope.addresses);
  if (!shared) return at(module->functions[kernel], shared.error());
  program->shared = *std::move(shared);
  if (reach.uses_tensor_memory) program->shared.variables.push_back(tensor_memory_placement());

  bool only_sums = !reach.uses_heap;
  for (const uint32_t function : reach.functions) {
    Routine& routine = program->routines.emplace_back();
    routine.index = program->routines.size() - 1;
    const Ordering ordering(module->functions[function]);
    for (uint32_t instruction = 0; instruction < module->functions[function].body.size(); ++instruction) {
      scope.polls |= ordering.polls(instruction);
      program->order_matters |= ordering.sees_other_ctas(instruction);
      only_sums &= !ordering.sees_other_ctas(instruction) || ordering.only_sums(instruction);
    }
    if (function == kernel) continue;
    scope.routines[function] = &routine;
    program->callees[function_address(function)] = &routine;
  }
  for (Routine& routine : program->routines) {
    const ptx::Function& function = module->functions[reach.functions[routine.index]];
    if (const Result<void> lowered = lower_routine(scope, function, routine); !lowered)
      return at(function, lowered.error());
  }
  // A CTA that waits is set aside, and its sums then come after those of later ones.
  const auto may_wait = [](const Routine& routine) {
    return std::ranges::any_of(routine.infos,
                               [](const OpInfo& op) { return op.is(Opcode::Poll, Opcode::MbarrierWait); });
  };
  program->waits_for_others = std::ranges::any_of(program->routines, may_wait);
  program->may_signal_host = std::ranges::any_of(program->routines, [](const Routine& routine) {
    return std::ranges::any_of(routine.infos, [](const OpInfo& op) {
      return op.writes_memory() && (op.space == ptx::Space::Global || op.space == ptx::Space::Generic) &&
             (op.order == MemoryOrder::Volatile || op.scope == MemoryScope::System);
    });
  });
  program->only_sums_matter = program->order_matters && only_sums && !program->waits_for_others;
  program->atomics_come_last = program->ctas_see_each_other() && !program->waits_for_others &&
                               !program->uses_heap && program->routines.size() == 1 &&
                               has_atomics_last(program->kernel());
  return std::shared_ptr<const Program>(program);
}

}  // namespace ptxemu
