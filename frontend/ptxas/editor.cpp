#include "frontend/ptxas/editor.h"

#include <string>
#include <utility>

#include "frontend/verifier.h"

namespace ptxemu::fuse {

using ptx::Instruction;
using ptx::Operand;
using ptx::Type;

namespace {

Operand add_label(ptx::Function& function, uint32_t instruction) {
  const auto number = static_cast<uint32_t>(function.labels.size());
  function.labels.push_back({.name = "$glue" + std::to_string(number), .instruction = instruction});
  return {.kind = Operand::Kind::Label, .index = number};
}

}  // namespace

Operand float_literal(Type type, uint64_t bits) {
  return {.kind = type == Type::F64 ? Operand::Kind::Float64 : Operand::Kind::Float32,
          .type = type,
          .value = bits};
}

Operand integer_literal(uint64_t value) { return {.kind = Operand::Kind::Integer, .value = value}; }

Operand negated(Operand operand, bool negate) {
  if (!negate) return operand;
  switch (operand.kind) {
    case Operand::Kind::Float32: operand.value ^= uint64_t{1} << 31; break;
    case Operand::Kind::Float64: operand.value ^= uint64_t{1} << 63; break;
    default: operand.negated = !operand.negated;
  }
  return operand;
}

void Replacement::add(std::string_view mnemonic, std::vector<Operand> operands, InstructionOrigin origin) {
  const Instruction& old = editor_.function_.body[index_];
  Instruction made = editor_.make(mnemonic, std::move(operands));
  made.guard = old.guard;
  made.line = old.line;
  made.column = old.column;
  made.location = old.location;
  instructions_.push_back(std::move(made));
  origins_.push_back(origin);
}

Operand Replacement::glue(std::string_view mnemonic, Type type, std::vector<Operand> sources) {
  const auto number = static_cast<uint32_t>(editor_.function_.registers.size());
  editor_.function_.registers.push_back({.name = "%glue" + std::to_string(number), .type = type});
  Operand result{.kind = Operand::Kind::Register, .type = type, .index = number};
  sources.insert(sources.begin(), result);
  add(mnemonic, std::move(sources), {.instruction = index_, .glue = true});
  return result;
}

void Replacement::finish(std::string_view mnemonic, std::vector<Operand> sources,
                         std::optional<uint32_t> fused_with) {
  sources.insert(sources.begin(), editor_.function_.body[index_].operands.front());
  add(mnemonic, std::move(sources), {.instruction = index_, .fused_with = fused_with});
}

void Replacement::copy(uint32_t index) {
  instructions_.push_back(editor_.function_.body[index]);
  origins_.push_back({.instruction = index});
}

void Replacement::jump(const Operand& label, std::optional<Operand> guard) {
  add("bra", {label}, {.instruction = index_, .glue = true});
  instructions_.back().guard = std::move(guard);
}

Operand Replacement::new_label() {
  labels_.push_back(editor_.function_.labels.size());
  return add_label(editor_.function_, 0);
}

void Replacement::place(const Operand& label) {
  editor_.function_.labels[label.index].instruction = instructions_.size();
}

Editor::Editor(ptx::Function& function) : function_(function), origins_(function.body.size()) {
  for (uint32_t index = 0; index < origins_.size(); ++index) origins_[index].instruction = index;
}

Instruction Editor::make(std::string_view mnemonic, std::vector<Operand> operands) {
  auto decoded = mnemonics_.find(mnemonic);
  if (decoded == mnemonics_.end())
    decoded = mnemonics_.emplace(mnemonic, ptx::decode_mnemonic(mnemonic)).first;
  Instruction made = decoded->second.blank;
  // PTX cannot negate a float source, though the device and the emulator can.
  made.operands = operands;
  for (Operand& operand : made.operands) operand.negated = false;
  ptx::verify_operands(ptx::Module{}, function_, decoded->second.rows, made);
  for (size_t index = 0; index < operands.size(); ++index)
    made.operands[index].negated = operands[index].negated;
  return made;
}

Replacement& Editor::precede(uint32_t index) {
  return before_.try_emplace(index, *this, index).first->second;
}

Replacement& Editor::replace(uint32_t index) {
  return instead_.try_emplace(index, *this, index).first->second;
}

Operand Editor::save(Use use) {
  const Operand& operand = function_.body[use.instruction].operands[use.operand];
  const unsigned bits = ptx::bits_of(operand.type);
  const Type type = bits == 16 ? Type::B16 : bits == 32 ? Type::B32 : Type::B64;
  return precede(use.instruction).glue("mov.b" + std::to_string(bits), type, {operand});
}

Operand Editor::label_before(uint32_t index) { return add_label(function_, index); }

bool Editor::apply() {
  if (before_.empty() && instead_.empty()) return false;
  std::vector<Instruction> body;
  std::vector<InstructionOrigin> origins;
  std::vector<bool> is_new_label(function_.labels.size());
  const auto splice = [&](std::map<uint32_t, Replacement>& edits, uint32_t index) {
    if (edits.empty() || edits.begin()->first != index) return false;
    Replacement& edit = edits.begin()->second;
    for (const uint32_t label : edit.labels_) {
      function_.labels[label].instruction += body.size();
      is_new_label[label] = true;
    }
    for (Instruction& instruction : edit.instructions_) body.push_back(std::move(instruction));
    for (const InstructionOrigin& step : edit.origins_) {
      InstructionOrigin& origin = origins.emplace_back(origins_[step.instruction]);
      origin.glue |= step.glue;
      if (step.fused_with) origin.fused_with = origins_[*step.fused_with].instruction;
    }
    edits.erase(edits.begin());
    return true;
  };

  std::vector<uint32_t> moved_to;
  body.reserve(function_.body.size());
  for (uint32_t index = 0; index < function_.body.size(); ++index) {
    moved_to.push_back(body.size());
    splice(before_, index);
    if (splice(instead_, index)) continue;
    body.push_back(std::move(function_.body[index]));
    origins.push_back(origins_[index]);
  }
  moved_to.push_back(body.size());

  for (uint32_t label = 0; label < function_.labels.size(); ++label) {
    uint32_t& place = function_.labels[label].instruction;
    if (!is_new_label[label]) place = moved_to[place];
  }
  for (ptx::Pragma& pragma : function_.pragmas) pragma.instruction = moved_to[pragma.instruction];
  function_.body = std::move(body);
  origins_ = std::move(origins);
  return true;
}

}  // namespace ptxemu::fuse
