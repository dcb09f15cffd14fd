#include "emulator/lower/link.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "emulator/common/address_map.h"
#include "emulator/isa/system_calls.h"
#include "emulator/machine/memory/device_heap.h"

namespace ptxemu {
namespace {

using ptx::Space;

struct Definition {
  const ptx::Variable* variable;
  const ptx::Function* scope;  // null at the module's level
};

std::vector<Definition> definitions_in(const ptx::Module& module) {
  std::vector<Definition> definitions;
  const auto add = [&](const std::vector<ptx::Variable>& variables, const ptx::Function* scope) {
    for (const ptx::Variable& variable : variables) {
      const bool in_memory = variable.space == Space::Global || variable.space == Space::Const;
      if (in_memory && variable.linkage != ptx::Linkage::Extern && !ptx::is_opaque(variable.type)) {
        definitions.push_back({&variable, scope});
      }
    }
  };
  add(module.variables, nullptr);
  for (const ptx::Function& function : module.functions) add(function.variables, &function);
  return definitions;
}

MemoryKind kind_of(const ptx::Variable& variable) {
  if (variable.managed) return MemoryKind::Managed;
  return variable.space == Space::Const ? MemoryKind::Constant : MemoryKind::Variable;
}

Result<uint64_t> address_for(const ptx::Relocation& relocation, const ptx::Module& module,
                             const Definition& definition, const Symbols& symbols) {
  const ptx::Operand& target = relocation.target;
  if (target.kind == ptx::Operand::Kind::Function) return function_address(target.index);
  const ptx::Variable& variable = target.kind == ptx::Operand::Kind::ModuleVariable
                                      ? module.variables[target.index]
                                      : definition.scope->variables[target.index];
  const auto found = symbols.find(&variable);
  if (found == symbols.end()) {
    return Error{ErrorKind::Unsupported, SourcePos{module.name, definition.variable->line, 1},
                 fmt::format("the initialiser of {} names {}, which this module does not define",
                             definition.variable->name, variable.name)};
  }
  return raw(found->second->start) + target.value - (relocation.generic ? 0 : base_of(variable.space));
}

Result<void> initialise(const ptx::Module& module, const Definition& definition, const Symbols& symbols,
                        DeviceMemory& memory, const HostCallRef& call) {
  const ptx::Variable& variable = *definition.variable;
  std::vector<uint8_t> image = variable.initializer;
  for (const ptx::Relocation& relocation : variable.relocations) {
    const Result<uint64_t> address = address_for(relocation, module, definition, symbols);
    if (!address) return address.error();
    const uint64_t bits = *address >> relocation.first_byte * 8;
    image.resize(std::max<size_t>(image.size(), relocation.offset + relocation.bytes));
    std::memcpy(&image[relocation.offset], &bits, relocation.bytes);
  }
  const uint64_t start = raw(symbols.at(&variable)->start);
  const uint64_t given = std::min<uint64_t>(image.size(), variable.bytes);
  if (given != 0) memory.copy({{start}, {reinterpret_cast<uint64_t>(image.data())}, {given}, call});
  if (given != variable.bytes) memory.set({{start + given}, {variable.bytes - given}, 0, 1, call});
  return {};
}

}  // namespace

Result<Symbols> link_variables(const ptx::Module& module, DeviceMemory& memory, const HostCallRef& call,
                               std::vector<AllocationRef> placed) {
  const bool uses_heap = std::ranges::any_of(module.functions, [](const ptx::Function& function) {
    return !function.defined && isa::needs_device_heap(function.name);
  });
  if (uses_heap) {
    if (const Result<void> made = memory.heap().create(call); !made) return made.error();
  }
  std::vector<Definition> fresh;
  Symbols symbols;
  const auto fail = [&](Error error) {
    for (const auto& [variable, allocation] : symbols) memory.release(allocation, call);
    return error;
  };
  for (const Definition& definition : definitions_in(module)) {
    const ptx::Variable* variable = definition.variable;
    const auto given = std::ranges::find(placed, variable->name, &Allocation::name);
    if (given != placed.end()) {
      symbols.emplace(variable, *given);
      placed.erase(given);
      continue;
    }
    fresh.push_back(definition);
    Result<AllocationRef> allocation =
        memory.allocate({kind_of(*variable), variable->bytes, call, variable->name});
    if (!allocation) return fail(allocation.error());
    symbols.emplace(variable, *std::move(allocation));
  }
  for (const Definition& definition : fresh) {
    if (const Result<void> done = initialise(module, definition, symbols, memory, call); !done)
      return fail(done.error());
  }
  return symbols;
}

std::vector<AllocationRef> in_order_of_definition(const ptx::Module& module, const Symbols& symbols) {
  std::vector<AllocationRef> variables;
  for (const Definition& definition : definitions_in(module))
    variables.push_back(symbols.at(definition.variable));
  return variables;
}

}  // namespace ptxemu
