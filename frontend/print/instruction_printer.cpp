#include "frontend/print/instruction_printer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "frontend/printer.h"
#include "frontend/text.h"

namespace ptxemu::ptx {
namespace {

using Kind = Operand::Kind;

// Every modifier but the types. The space comes before the flags, where a second one would be.
std::vector<std::string_view> modifiers_of(const Instruction& instruction) {
  std::vector<std::string_view> words;
  if (instruction.comparison != Comparison::None) words.push_back(name_of(instruction.comparison));
  if (instruction.rounding != Rounding::None) words.push_back(name_of(instruction.rounding));
  if (instruction.space != Space::Generic) words.push_back(name_of(instruction.space));
  words.insert(words.end(), instruction.flags.begin(), instruction.flags.end());
  if (instruction.vector > 1)
    words.emplace_back(instruction.vector == 2 ? "v2" : instruction.vector == 4 ? "v4" : "v8");
  return words;
}

}  // namespace

// The fields say what to print, and the spelling says in which order. Modifiers that were added since the
// instruction was parsed go before the first type.
std::string print_mnemonic(const Instruction& instruction) {
  std::vector<std::string_view> unplaced = modifiers_of(instruction);
  std::string text(instruction.opcode);
  std::optional<size_t> first_type_at;
  size_t types = 0;
  const std::vector<std::string_view> spelled = split(instruction.spelling, '.');
  for (size_t i = 1; i < spelled.size(); ++i) {
    const std::string_view word = spelled[i];
    if (type_named(word)) {
      if (!first_type_at) first_type_at = text.size();
      if (types < instruction.types.size()) text.append(".").append(name_of(instruction.types[types++]));
      continue;
    }
    const auto space = space_named(word);
    const auto found = std::ranges::find_if(unplaced, [&](std::string_view other) {
      return other == word || (space && other == name_of(*space));
    });
    if (found == unplaced.end()) continue;
    unplaced.erase(found);
    text.append(".").append(word);
  }
  std::string added;
  for (const std::string_view word : unplaced) added.append(".").append(word);
  text.insert(first_type_at.value_or(text.size()), added);
  for (; types < instruction.types.size(); ++types)
    text.append(".").append(name_of(instruction.types[types]));
  return text;
}

void InstructionPrinter::print(const Instruction& instruction) {
  if (instruction.guard) {
    Operand guard = *instruction.guard;
    out_ += std::exchange(guard.negated, false) ? "@!" : "@";
    print(guard);
    out_ += ' ';
  }
  out_ += print_mnemonic(instruction);
  if (!instruction.operands.empty()) out_ += ' ';
  print_list(instruction.operands);
}

void InstructionPrinter::print_list(const std::vector<Operand>& operands, size_t first) {
  for (size_t i = first; i < operands.size(); ++i) {
    if (i > 0) out_ += ", ";
    print(operands[i]);
  }
}

const std::string& InstructionPrinter::name_of(const Operand& operand) const {
  const uint32_t i = operand.index;
  switch (operand.kind) {
    case Kind::Register: return names_ ? names_->registers[i] : function_.registers[i].name;
    case Kind::Variable: return names_ ? names_->variables[i] : function_.variables[i].name;
    case Kind::Label: return names_ ? names_->labels[i] : function_.labels[i].name;
    case Kind::TargetList: return names_ ? names_->target_lists[i] : function_.target_lists[i].name;
    case Kind::Prototype: return names_ ? names_->prototypes[i] : function_.prototypes[i].name;
    case Kind::ModuleVariable: return module_.variables[i].name;
    default: return module_.functions[i].name;
  }
}

// ptxas reads "+-4", but not "-4".
void InstructionPrinter::print_offset(uint64_t offset) {
  if (offset != 0) out_ += fmt::format("+{}", static_cast<int64_t>(offset));
}

void InstructionPrinter::print_register(const Operand& operand) {
  const bool special = operand.kind == Kind::Special;
  if (operand.negated) out_ += special || function_.registers[operand.index].type == Type::Pred ? '!' : '-';
  if (special) {
    out_.append("%").append(operand.name);
  } else {
    out_ += name_of(operand);
    if (!operand.name.empty()) out_.append(".").append(operand.name);
  }
  if (operand.component >= 0) out_.append(".").append(1, "xyzw"[operand.component % 4]);
  print_offset(operand.value);
}

void InstructionPrinter::print(const Operand& operand) {
  switch (operand.kind) {
    case Kind::Register:
    case Kind::Special: print_register(operand); break;
    case Kind::Integer: out_ += std::to_string(static_cast<int64_t>(operand.value)); break;
    case Kind::Float32: out_ += fmt::format("0f{:08X}", operand.value); break;
    case Kind::Float64: out_ += fmt::format("0d{:016X}", operand.value); break;
    case Kind::Sink: out_ += '_'; break;
    case Kind::Address:
      out_ += '[';
      print(operand.elements.front());
      print_offset(operand.value);
      if (operand.plus_zero && operand.value == 0) out_ += "+0";
      print_list(operand.elements, 1);
      out_ += ']';
      if (!operand.name.empty()) out_.append(".").append(operand.name);
      break;
    case Kind::Vector:
      if (operand.elements.size() == 8 && operand.elements.back().component == 7) {
        out_ += name_of(operand.elements.front());  // the upper components of a .v8 register have no names
        break;
      }
      [[fallthrough]];
    case Kind::List:
      out_ += operand.kind == Kind::Vector ? '{' : '(';
      print_list(operand.elements);
      out_ += operand.kind == Kind::Vector ? '}' : ')';
      break;
    case Kind::Pair:
      print(operand.elements[0]);
      out_ += '|';
      print(operand.elements[1]);
      break;
    default: out_ += name_of(operand); print_offset(operand.value);
  }
}

std::string print_instruction(const Module& module, const Function& function,
                              const Instruction& instruction) {
  std::string text;
  InstructionPrinter(text, module, function).print(instruction);
  return text;
}

std::string print_operand(const Module& module, const Function& function, const Operand& operand) {
  std::string text;
  InstructionPrinter(text, module, function).print(operand);
  return text;
}

}  // namespace ptxemu::ptx
