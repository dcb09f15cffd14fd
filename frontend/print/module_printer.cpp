// Prints a whole module. A function's blocks are merged into one, and names that would then clash get a
// suffix.
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "frontend/print/declarations.h"
#include "frontend/print/instruction_printer.h"
#include "frontend/printer.h"
#include "frontend/special_registers.h"

namespace ptxemu::ptx {
namespace {

using NameSet = std::unordered_set<std::string_view>;

class Namer {
 public:
  explicit Namer(const NameSet& module_names) : module_names_(module_names) {}

  LocalNames name(const Function& function) {
    LocalNames names;
    names.variables = claim_all(function.variables);
    // Debug sections know the outermost registers by name, so those choose first.
    names.registers.resize(function.registers.size());
    for (const bool nested : {false, true}) {
      for (size_t i = 0; i < function.registers.size(); ++i) {
        if (function.registers[i].nested == nested) names.registers[i] = claim(function.registers[i].name);
      }
    }
    names.labels = claim_all(function.labels);
    names.target_lists = claim_all(function.target_lists);
    names.prototypes = claim_all(function.prototypes);
    return names;
  }

 private:
  template <class T>
  std::vector<std::string> claim_all(const std::vector<T>& items) {
    std::vector<std::string> names;
    names.reserve(items.size());
    for (const T& item : items) names.push_back(claim(item.name));
    return names;
  }

  bool is_reserved(std::string_view name) const {
    return name == "_" || module_names_.contains(name) ||
           (name.starts_with('%') && special_register_named(name.substr(1)));
  }

  std::string claim(const std::string& wanted) {
    std::string name = wanted;
    while (is_reserved(name) || !taken_.insert(name).second)
      name = fmt::format("{}_{}", wanted, ++suffixes_[wanted]);
    return name;
  }

  const NameSet& module_names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, uint32_t> suffixes_;
};

void print_directives(std::string& out, const Directives& directives, std::string_view separator) {
  for (const auto& [name, values] : directives) {
    out.append(separator).append(".").append(name);
    for (size_t i = 0; i < values.size(); ++i) out += fmt::format("{} {}", i == 0 ? "" : ",", values[i]);
  }
}

std::string pragma_line(const Pragma& pragma) { return fmt::format(".pragma {};\n", quote(pragma.text)); }

class FunctionPrinter {
 public:
  FunctionPrinter(std::string& out, const Module& module, const Function& function,
                  const NameSet& module_names)
      : out_(out),
        function_(function),
        names_(Namer(module_names).name(function)),
        printer_(out, module, function, &names_),
        locations_(module) {}

  void print_prototype() {
    print_header();
    if (!function_.is_kernel || !function_.defined) print_directives(out_, function_.directives, "\n");
    out_ += ";\n";
  }

  void print_definition() {
    print_header();
    print_directives(out_, function_.directives, "\n");
    out_ += '\n';
    for (const Pragma& pragma : function_.header_pragmas) out_ += pragma_line(pragma);
    out_ += "{\n";
    print_locals();
    print_statements();
    out_ += "}\n";
  }

 private:
  void print_header() {
    out_.append("\n")
        .append(linkage_prefix(function_.linkage))
        .append(function_.is_kernel ? ".entry " : ".func ");
    if (const auto& id = function_.unified)
      out_ += fmt::format(".attribute(.unified({}, {})) ", (*id)[0], (*id)[1]);
    if (!function_.results.empty()) {
      print_parameters(function_.results, "");
      out_ += ' ';
    }
    out_ += function_.name;
    print_parameters(function_.parameters, "\n\t");
  }

  void print_parameters(const std::vector<Operand>& parameters, std::string_view indent) {
    out_ += '(';
    for (const Operand& parameter : parameters) {
      if (&parameter != &parameters.front()) out_ += ',';
      out_ += indent;
      if (parameter.kind == Operand::Kind::Register) {
        print_register(parameter.index);
      } else {
        print_declaration(out_, function_.variables[parameter.index], names_.variables[parameter.index]);
      }
    }
    out_ += ')';
  }

  void print_register(size_t index) {
    const Register& reg = function_.registers[index];
    out_ += reg.vector > 1 ? fmt::format(".reg .v{}", reg.vector) : ".reg";
    out_ += fmt::format(" .{} {}", name_of(reg.type), names_.registers[index]);
  }

  // Results and parameters come first among the registers and among the variables.
  size_t count_in_header(Operand::Kind kind) const {
    return std::ranges::count(function_.results, kind, &Operand::kind) +
           std::ranges::count(function_.parameters, kind, &Operand::kind);
  }

  void print_locals() {
    for (size_t i = count_in_header(Operand::Kind::Variable); i < function_.variables.size(); ++i) {
      const Variable& variable = function_.variables[i];
      out_.append("\t").append(linkage_prefix(variable.linkage));
      print_declaration(out_, variable, names_.variables[i]);
      print_initializer(out_, variable, printer_);
      out_ += ";\n";
    }
    for (size_t i = count_in_header(Operand::Kind::Register); i < function_.registers.size(); ++i) {
      out_ += '\t';
      print_register(i);
      out_ += ";\n";
    }
  }

  void print_formals(const std::vector<Variable>& formals) {
    out_ += '(';
    for (const Variable& formal : formals) {
      if (&formal != &formals.front()) out_ += ", ";
      print_declaration(out_, formal, "_");
    }
    out_ += ')';
  }

  void print_call_prototype(const Prototype& prototype) {
    out_ += ": .callprototype ";
    print_formals(prototype.results);
    out_ += " _ ";
    print_formals(prototype.parameters);
    print_directives(out_, prototype.directives, " ");
  }

  void print_targets(const std::vector<Operand>& targets) {
    out_ += targets.front().kind == Operand::Kind::Label ? ": .branchtargets " : ": .calltargets ";
    for (const Operand& target : targets) {
      if (&target != &targets.front()) out_ += ", ";
      printer_.print(target);
    }
  }

  // A prototype or a list of targets goes just before its first use. To ptxas -g its name is a label, so its
  // place changes the machine code.
  void declare_if_new(const Operand& operand) {
    const bool is_prototype = operand.kind == Operand::Kind::Prototype;
    if (!is_prototype && operand.kind != Operand::Kind::TargetList) return;
    const std::string& name = printer_.name_of(operand);
    if (!declared_.insert(name).second) return;
    out_ += name;
    if (is_prototype) {
      print_call_prototype(function_.prototypes[operand.index]);
    } else {
      print_targets(function_.target_lists[operand.index].targets);
    }
    out_ += ";\n";
  }

  void declare_lists(const std::vector<Operand>& operands) {
    for (const Operand& operand : operands) {
      declare_if_new(operand);
      declare_lists(operand.elements);
    }
  }

  void print_statements() {
    std::vector<uint32_t> labels(function_.labels.size());
    std::iota(labels.begin(), labels.end(), 0);
    const auto position_of = [&](uint32_t label) { return function_.labels[label].instruction; };
    std::ranges::stable_sort(labels, {}, position_of);

    auto label = labels.begin();
    auto pragma = function_.pragmas.begin();
    uint32_t location = 0;
    for (size_t at = 0;; ++at) {
      for (; label != labels.end() && position_of(*label) <= at; ++label)
        out_ += names_.labels[*label] + ":\n";
      for (; pragma != function_.pragmas.end() && pragma->instruction <= at; ++pragma) {
        out_ += '\t' + pragma_line(*pragma);
      }
      if (at == function_.body.size()) return;
      const Instruction& instruction = function_.body[at];
      if (instruction.location != location && instruction.location != 0)
        locations_.print(out_, instruction.location);
      location = instruction.location;
      declare_lists(instruction.operands);
      out_ += '\t';
      printer_.print(instruction);
      out_ += ";\n";
    }
  }

  std::string& out_;
  const Function& function_;
  LocalNames names_;
  InstructionPrinter printer_;
  LocationPrinter locations_;
  NameSet declared_;
};

void print_preamble(std::string& out, const Module& module) {
  out += fmt::format(".version {}.{}\n.target", module.version_major, module.version_minor);
  for (size_t i = 0; i < module.targets.size(); ++i) out += (i == 0 ? " " : ", ") + module.targets[i];
  out += fmt::format("\n.address_size {}\n", module.address_bits);
  for (const Pragma& pragma : module.pragmas) out += pragma_line(pragma);
}

void print_variables(std::string& out, const Module& module) {
  const Function no_function;
  InstructionPrinter printer(out, module, no_function);
  if (!module.variables.empty()) out += '\n';
  // An initialiser can name a later variable only if that was declared .extern before.
  size_t declared = 0;
  for (size_t i = 0; i < module.variables.size(); ++i) {
    const Variable& variable = module.variables[i];
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.target.kind != Operand::Kind::ModuleVariable || relocation.target.index <= i) continue;
      for (declared = std::max(declared, i); declared <= relocation.target.index; ++declared) {
        out += linkage_prefix(Linkage::Extern);
        print_declaration(out, module.variables[declared], module.variables[declared].name);
        out += ";\n";
      }
    }
    out += linkage_prefix(variable.linkage);
    print_declaration(out, variable, variable.name);
    print_initializer(out, variable, printer);
    out += ";\n";
  }
}

void print_files(std::string& out, const Module& module) {
  if (!module.files.empty()) out += '\n';
  for (const auto& [index, path] : module.files) {
    out += fmt::format(".file {} {}", index, quote(path));
    if (const auto stamp = module.file_stamps.find(index); stamp != module.file_stamps.end()) {
      out += fmt::format(", {}, {}", stamp->second.modified, stamp->second.bytes);
    }
    out += '\n';
  }
}

}  // namespace

std::string print_module(const Module& module) {
  NameSet names;
  for (const Variable& variable : module.variables) names.insert(variable.name);
  std::vector<const Function*> definitions;
  for (const Function& function : module.functions) {
    names.insert(function.name);
    if (function.defined) definitions.push_back(&function);
  }
  std::ranges::stable_sort(definitions, {}, &Function::line);

  std::string out;
  print_preamble(out, module);
  for (const Function& function : module.functions)
    FunctionPrinter(out, module, function, names).print_prototype();
  print_variables(out, module);
  for (const Function* function : definitions)
    FunctionPrinter(out, module, *function, names).print_definition();
  for (const Function& function : module.functions) {
    if (function.alias_of)
      out += fmt::format(".alias {}, {};\n", function.name, module.functions[*function.alias_of].name);
  }
  print_files(out, module);
  for (const Section& section : module.sections) print_section(out, section);
  return out;
}

}  // namespace ptxemu::ptx
