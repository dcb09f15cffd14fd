#include "tools/gpu/instrument/body_editor.h"

#include <map>
#include <string>
#include <utility>

#include "frontend/forms/mnemonic.h"

namespace ptxemu::gpu {
namespace {

using ptx::Operand;
using ptx::Type;
using Kind = Operand::Kind;

void gather(const std::vector<Operand>& operands, ptx::Access access, std::vector<Operand>& found) {
  for (const Operand& operand : operands) {
    if (operand.kind == Kind::Address) continue;
    if (operand.kind == Kind::Register &&
        (operand.access == access || operand.access == ptx::Access::ReadWrite))
      found.push_back(operand);
    gather(operand.elements, access, found);
  }
}

const ptx::Instruction& blank(std::string_view mnemonic) {
  static std::map<std::string, ptx::Instruction, std::less<>> known;
  auto found = known.find(mnemonic);
  if (found == known.end()) found = known.emplace(mnemonic, ptx::decode_mnemonic(mnemonic).blank).first;
  return found->second;
}

}  // namespace

Operand literal(uint64_t value) { return {.kind = Kind::Integer, .value = value}; }

Operand special(std::string_view name, int component) {
  return {.kind = Kind::Special, .component = static_cast<int8_t>(component), .name = name};
}

Operand memory_at(const Operand& base, uint64_t offset) {
  return {.kind = Kind::Address, .value = offset, .elements = {base}};
}

Operand braced(std::vector<Operand> elements) {
  return {.kind = Kind::Vector, .elements = std::move(elements)};
}

std::vector<Operand> registers_of(const ptx::Instruction& instruction, ptx::Access access) {
  std::vector<Operand> found;
  gather(instruction.operands, access, found);
  return found;
}

uint32_t count_words(Type type) { return (ptx::bits_of(type) + 31) / 32; }

BodyEditor::BodyEditor(ptx::Function& function)
    : function_(function), old_(std::exchange(function.body, {})) {}

void BodyEditor::rewrite(const std::function<void(uint32_t, const ptx::Instruction&)>& around) {
  std::vector<uint32_t> moved_to;
  for (uint32_t index = 0; index < old_.size(); ++index) {
    moved_to.push_back(function_.body.size());
    location_ = old_[index].location;
    around(index, old_[index]);
  }
  moved_to.push_back(function_.body.size());
  for (ptx::Label& label : function_.labels) label.instruction = moved_to[label.instruction];
  for (ptx::Pragma& pragma : function_.pragmas) pragma.instruction = moved_to[pragma.instruction];
}

void BodyEditor::emit(std::string_view mnemonic, std::vector<Operand> operands) {
  ptx::Instruction& made = function_.body.emplace_back(blank(mnemonic));
  made.operands = std::move(operands);
  made.location = location_;
}

Operand BodyEditor::new_register(Type type) {
  const auto index = static_cast<uint32_t>(function_.registers.size());
  function_.registers.push_back({.name = "%probe" + std::to_string(index), .type = type});
  return {.kind = Kind::Register, .type = type, .index = index};
}

Operand BodyEditor::make(std::string_view mnemonic, Type type, std::vector<Operand> sources) {
  Operand result = new_register(type);
  sources.insert(sources.begin(), result);
  emit(mnemonic, std::move(sources));
  return result;
}

std::vector<Operand> BodyEditor::words_of(Operand source) {
  source = {.kind = Kind::Register, .component = source.component, .index = source.index};
  switch (ptx::bits_of(function_.registers[source.index].type)) {
    case 1: return {make("selp.b32", Type::B32, {literal(1), literal(0), source})};
    case 8: return {make("cvt.u32.u8", Type::B32, {source})};
    case 16: return {make("cvt.u32.u16", Type::B32, {make("mov.b16", Type::B16, {source})})};
    case 32: return {make("mov.b32", Type::B32, {source})};
    case 64: {
      std::vector words{new_register(Type::B32), new_register(Type::B32)};
      emit("mov.b64", {braced(words), source});
      return words;
    }
    default: {
      const std::vector halves{new_register(Type::B64), new_register(Type::B64)};
      emit("mov.b128", {braced(halves), source});
      const std::vector low = words_of(halves[0]), high = words_of(halves[1]);
      return {low[0], low[1], high[0], high[1]};
    }
  }
}

std::optional<Operand> BodyEditor::guard_of(const ptx::Instruction& instruction) {
  if (!instruction.guard) return {};
  Operand guard = *instruction.guard;
  const bool negated = std::exchange(guard.negated, false);
  return make(negated ? "not.pred" : "mov.pred", Type::Pred, {guard});
}

Operand BodyEditor::both(const std::optional<Operand>& first, const Operand& second) {
  return first ? make("and.pred", Type::Pred, {*first, second}) : second;
}

Operand BodyEditor::flat_index(std::string_view position, std::string_view extent) {
  const auto wide = [&](std::string_view name, int component) {
    return make("cvt.u64.u32", Type::B64, {make("mov.u32", Type::B32, {special(name, component)})});
  };
  Operand index = wide(position, 2);
  for (const int component : {1, 0})
    index = make("mad.lo.u64", Type::B64, {index, wide(extent, component), wide(position, component)});
  return index;
}

}  // namespace ptxemu::gpu
