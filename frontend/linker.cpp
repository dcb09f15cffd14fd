#include "frontend/linker.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "frontend/printer.h"
#include "support/text.h"

namespace ptxemu::ptx {
namespace {

using Modules = std::span<const std::shared_ptr<const Module>>;

enum class Strength : uint8_t { Declared, Weak, Strong };

Strength strength_of(Linkage linkage) {
  if (linkage == Linkage::Extern) return Strength::Declared;
  return linkage == Linkage::Weak || linkage == Linkage::Common ? Strength::Weak : Strength::Strong;
}

Strength strength_of(const Variable& variable) { return strength_of(variable.linkage); }

Strength strength_of(const Function& function) {
  return function.defined || function.alias_of ? strength_of(function.linkage) : Strength::Declared;
}

bool is_larger(const Variable& one, const Variable& other) {
  return one.linkage == Linkage::Common && one.bytes > other.bytes;
}

bool is_larger(const Function&, const Function&) { return false; }

bool is_debug(const Module& module) { return std::ranges::count(module.targets, "debug") != 0; }

// The variables, or the functions, of the result.
template <class Symbol>
struct SymbolTable {
  struct Choice {
    size_t module;
    const Symbol* symbol;
  };

  Result<void> resolve(Modules modules, std::vector<Symbol> Module::*list) {
    std::unordered_map<std::string_view, uint32_t> shared;
    for (size_t module = 0; module < modules.size(); ++module) {
      std::vector<uint32_t>& indices = index_of.emplace_back();
      for (const Symbol& symbol : (*modules[module]).*list) {
        uint32_t index = chosen.size();
        if (symbol.linkage != Linkage::Internal) index = shared.try_emplace(symbol.name, index).first->second;
        indices.push_back(index);
        if (index == chosen.size()) {
          chosen.push_back({module, &symbol});
          continue;
        }
        const Choice& rival = chosen[index];
        const Strength strength = strength_of(symbol);
        if (strength == Strength::Strong && strength_of(*rival.symbol) == Strength::Strong) {
          return Error{ErrorKind::BadInput,
                       {},
                       fmt::format("{} is defined in both {} and {}", demangle(symbol.name),
                                   modules[rival.module]->name, modules[module]->name)};
        }
        if (strength > strength_of(*rival.symbol) ||
            (strength == strength_of(*rival.symbol) && is_larger(symbol, *rival.symbol))) {
          chosen[index] = {module, &symbol};
        }
      }
    }
    return {};
  }

  std::vector<Choice> chosen;
  std::vector<std::vector<uint32_t>> index_of;  // in `chosen`, by module and by index there
};

class Linker {
 public:
  Linker(Modules modules, const std::vector<bool>& must_not_fuse)
      : modules_(modules), must_not_fuse_(must_not_fuse) {}

  Result<std::string> link() {
    if (auto resolved = variables_.resolve(modules_, &Module::variables); !resolved) return resolved.error();
    if (auto resolved = functions_.resolve(modules_, &Module::functions); !resolved) return resolved.error();
    order_variables();
    merge_headers();
    for (const auto& module : modules_) merge_lines(*module);
    for (const auto& [module, variable] : variables_.chosen)
      relocate(module, linked_.variables.emplace_back(*variable));
    for (const auto& [module, function] : functions_.chosen)
      relocate(module, linked_.functions.emplace_back(*function));
    make_names_unique();
    add_debug_sections();
    return print_module(linked_);
  }

 private:
  // A variable comes after those whose addresses it starts with.
  void order_variables() {
    constexpr uint32_t kUnplaced = UINT32_MAX;
    std::vector<uint32_t> place(variables_.chosen.size(), kUnplaced);
    std::vector<bool> seen(place.size());
    decltype(variables_.chosen) ordered;
    for (uint32_t root = 0; root < place.size(); ++root) {
      for (std::vector<uint32_t> stack{root}; !stack.empty();) {
        const uint32_t index = stack.back();
        const auto& choice = variables_.chosen[index];
        if (seen[index]) {
          stack.pop_back();
          if (place[index] != kUnplaced) continue;
          place[index] = ordered.size();
          ordered.push_back(choice);
          continue;
        }
        seen[index] = true;
        for (const Relocation& relocation : choice.symbol->relocations) {
          if (relocation.target.kind != Operand::Kind::ModuleVariable) continue;
          const uint32_t target = variables_.index_of[choice.module][relocation.target.index];
          if (!seen[target]) stack.push_back(target);
        }
      }
    }
    variables_.chosen = std::move(ordered);
    for (std::vector<uint32_t>& indices : variables_.index_of) {
      for (uint32_t& index : indices) index = place[index];
    }
  }

  void merge_headers() {
    const auto rank = [](const std::string& target) {
      return std::pair(std::strtol(target.c_str() + 3, nullptr, 10), target.size());
    };
    std::string architecture = "sm_0";
    linked_.address_bits = 64;
    for (const auto& module : modules_) {
      std::tie(linked_.version_major, linked_.version_minor) =
          std::max(std::pair(linked_.version_major, linked_.version_minor),
                   std::pair(module->version_major, module->version_minor));
      linked_.address_bits = std::min(linked_.address_bits, module->address_bits);
      for (const std::string& target : module->targets) {
        if (target.starts_with("sm_") && rank(target) > rank(architecture)) architecture = target;
      }
    }
    linked_.targets = {architecture};
    if (std::ranges::all_of(modules_, [](const auto& module) { return is_debug(*module); }))
      linked_.targets.emplace_back("debug");
  }

  void merge_lines(const Module& module) {
    std::map<uint32_t, uint32_t> files;
    for (const auto& [number, path] : module.files) {
      files[number] = file_numbers_.try_emplace(path, file_numbers_.size() + 1).first->second;
      linked_.files[files[number]] = path;
    }
    const uint32_t base = location_bases_.emplace_back(linked_.locations.size() - 1);
    for (Location location : std::span(module.locations).subspan(1)) {
      location.file = files[location.file];
      if (location.inlined_at != 0) {
        location.inlined_at += base;
        location.function_label = label_of(location.function);
        location.function_offset = 0;
      }
      linked_.locations.push_back(std::move(location));
    }
  }

  const std::string& label_of(const std::string& inlined_function) {
    const auto [entry, is_new] =
        labels_.try_emplace(inlined_function, fmt::format("$L__linked_string{}", labels_.size()));
    if (is_new) {
      strings_.labels.push_back({entry->second, strings_.data.size()});
      strings_.data.insert(strings_.data.end(), inlined_function.begin(), inlined_function.end());
      strings_.data.push_back(0);
    }
    return entry->second;
  }

  void add_debug_sections() {
    if (!strings_.data.empty()) linked_.sections.push_back(std::move(strings_));
    if (is_debug(linked_)) linked_.sections.push_back({".debug_info"});  // ptxas insists on one
  }

  void relocate(size_t module, Operand& operand) {
    if (operand.kind == Operand::Kind::ModuleVariable)
      operand.index = variables_.index_of[module][operand.index];
    if (operand.kind == Operand::Kind::Function) operand.index = functions_.index_of[module][operand.index];
    for (Operand& element : operand.elements) relocate(module, element);
  }

  void relocate(size_t module, Variable& variable) {
    for (Relocation& relocation : variable.relocations) relocate(module, relocation.target);
  }

  void relocate(size_t module, Function& function) {
    if (function.alias_of) function.alias_of = functions_.index_of[module][*function.alias_of];
    function.line = linked_.functions.size();  // which is the order in which they are printed
    for (Variable& variable : function.variables) relocate(module, variable);
    for (TargetList& list : function.target_lists) {
      for (Operand& target : list.targets) relocate(module, target);
    }
    const bool loses_debug = is_debug(*modules_[module]) && !is_debug(linked_);
    for (Instruction& instruction : function.body) {
      for (Operand& operand : instruction.operands) relocate(module, operand);
      if (instruction.location != 0) instruction.location += location_bases_[module];
      if (loses_debug || must_not_fuse_[module]) forbid_fusion(instruction);
    }
  }

  // ptxas fuses nothing in a file that was compiled with -G. In others, a rounding modifier says the same.
  static void forbid_fusion(Instruction& instruction) {
    const bool may_fuse =
        instruction.opcode == "mul" || instruction.opcode == "add" || instruction.opcode == "sub";
    if (may_fuse && is_float(instruction.type()) && instruction.rounding == Rounding::None)
      instruction.rounding = Rounding::Rn;
  }

  // Public names choose first.
  void make_names_unique() {
    std::unordered_set<std::string> taken;
    for (const bool is_private : {false, true}) {
      const auto claim = [&](auto& symbols) {
        for (auto& symbol : symbols) {
          if ((symbol.linkage == Linkage::Internal) != is_private) continue;
          const std::string wanted = symbol.name;
          while (!taken.insert(symbol.name).second)
            symbol.name = fmt::format("{}${}", wanted, ++suffixes_[wanted]);
        }
      };
      claim(linked_.functions);
      claim(linked_.variables);
    }
  }

  Modules modules_;
  const std::vector<bool>& must_not_fuse_;
  Module linked_;
  SymbolTable<Variable> variables_;
  SymbolTable<Function> functions_;
  std::vector<uint32_t> location_bases_;  // by module
  std::map<std::string, uint32_t> file_numbers_;
  Section strings_{".debug_str"};
  std::unordered_map<std::string, std::string> labels_;  // in `strings_`
  std::unordered_map<std::string, uint32_t> suffixes_;
};

}  // namespace

Result<std::string> link_modules(Modules modules, const std::vector<bool>& must_not_fuse) {
  return Linker(modules, must_not_fuse).link();
}

}  // namespace ptxemu::ptx
