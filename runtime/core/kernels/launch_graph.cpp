#include "runtime/core/kernels/launch_graph.h"

#include <algorithm>
#include <set>

#include "emulator/isa/system_calls.h"
#include "frontend/references.h"

namespace ptxemu::runtime {
namespace {

bool is_device_runtime_call(const ptx::Function& function) {
  return !function.defined && isa::is_in_device_runtime(function.name);
}

// Adds the kernels whose addresses the function takes.
void add_named_kernels(const ptx::Module& module, const ptx::Function& function,
                       std::set<uint32_t>& kernels) {
  ptx::for_each_operand(function, [&](const ptx::Instruction&, const ptx::Operand& operand) {
    if (operand.kind == ptx::Operand::Kind::Function && module.functions[operand.index].is_kernel)
      kernels.insert(operand.index);
  });
}

std::vector<LaunchGraph::Child> find_children(const ptx::Module& module, const std::string& kernel) {
  const auto& functions = module.functions;
  const uint32_t parent = std::ranges::find(functions, kernel, &ptx::Function::name) - functions.begin();
  std::set<uint32_t> foreseen;
  std::vector<uint32_t> roots{parent};
  for (const uint32_t index : ptx::functions_in_tables(module)) {
    if (functions[index].is_kernel) {
      foreseen.insert(index);
    } else {
      roots.push_back(index);
    }
  }
  if (std::ranges::none_of(ptx::functions_named_from(module, roots),
                           [&](uint32_t index) { return is_device_runtime_call(functions[index]); }))
    return {};

  roots.insert(roots.end(), foreseen.begin(), foreseen.end());
  for (const uint32_t index : ptx::functions_named_from(module, roots))
    add_named_kernels(module, functions[index], foreseen);
  std::set<uint32_t> all = foreseen;
  for (const ptx::Function& function : functions) add_named_kernels(module, function, all);
  std::vector<LaunchGraph::Child> children;
  children.reserve(all.size());
  for (const uint32_t index : all) children.push_back({functions[index].name, foreseen.contains(index)});
  return children;
}

}  // namespace

LaunchGraph::LaunchGraph(std::shared_ptr<const ptx::Module> module)
    : module_(std::move(module)),
      calls_device_runtime_(std::ranges::any_of(module_->functions, is_device_runtime_call)) {}

const std::vector<LaunchGraph::Child>& LaunchGraph::children_of(const std::string& kernel) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = children_.try_emplace(kernel);
  if (is_new) entry->second = find_children(*module_, kernel);
  return entry->second;
}

}  // namespace ptxemu::runtime
