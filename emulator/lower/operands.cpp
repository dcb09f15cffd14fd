#include "emulator/lower/operands.h"

#include <fmt/core.h>

#include "emulator/common/address_map.h"
#include "emulator/isa/glue.h"
#include "frontend/references.h"

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Space;
using ptx::Type;

// The timers count nanoseconds, at two cycles each.
constexpr struct {
  std::string_view name;
  unsigned shift;
} kClocks[] = {{"clock", 0},       {"clock64", 0},        {"clock_hi", 32},
               {"globaltimer", 1}, {"globaltimer_lo", 1}, {"globaltimer_hi", 33}};

unsigned parts_of(Type type) { return type == Type::B128 ? 2 : 1; }

Value retyped(Value value, Type type) {
  value.type = type;
  return value;
}

}  // namespace

Operands::Operands(ProgramScope& scope, const ptx::Function& function, const ptx::Function& rewritten,
                   Draft& draft)
    : scope_(scope), function_(function), rewritten_(rewritten), draft_(draft) {
  for (const ptx::Register& reg : rewritten.registers) {
    first_register_.push_back(draft.routine.registers.size());
    for (unsigned i = 0; i < reg.vector * parts_of(reg.type); ++i) {
      draft.add_register(reg.type == Type::B128 ? Type::B64 : reg.type, false);
    }
  }
}

void Operands::begin(const OpInfo& info) {
  glue_ = {.function = info.function, .instruction = info.instruction, .glue = true};
  after_.clear();
  problem_.clear();
}

void Operands::refuse(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

DraftOp& Operands::finish(DraftOp op) {
  if (!problem_.empty()) {
    op.semantics = isa::unsupported();
    op.info.problem = problem_;
    op.become(Opcode::Unsupported);
    op.info.memory.reset();
    op.info.addresses.clear();
    op.info.sources.clear();
    after_.clear();
  }
  const size_t index = draft_.ops.size();
  draft_.ops.push_back(std::move(op));
  for (DraftOp& glue : after_) {
    glue.info.guard = draft_.ops[index].info.guard;
    glue.info.guard_negated = draft_.ops[index].info.guard_negated;
    draft_.ops.push_back(std::move(glue));
  }
  return draft_.ops[index];
}

Value Operands::before(const isa::Semantics& semantics, Type type, Opcode opcode,
                       std::vector<Value> sources) {
  DraftOp& op = draft_.ops.emplace_back(DraftOp{glue_, semantics});
  op.become(opcode);
  op.info.sources = std::move(sources);
  return op.info.results.emplace_back(draft_.add_register(type, true));
}

Value Operands::whole_register(const ptx::Operand& operand) {
  const Type type = rewritten_.registers[operand.index].type;
  const uint32_t reg = first_register_[operand.index] + std::max<int>(operand.component, 0) * parts_of(type);
  return {{}, draft_.routine.registers[reg].width, draft_.routine.registers[reg].type, reg, &operand};
}

std::vector<Value> Operands::parts(const ptx::Operand& operand) {
  std::vector<Value> values;
  if (operand.kind != Kind::Register) {
    read(operand, values);
    return values;
  }
  const ptx::Register& reg = rewritten_.registers[operand.index];
  values.assign((operand.component < 0 ? reg.vector : 1) * parts_of(reg.type), whole_register(operand));
  for (size_t i = 0; i < values.size(); ++i) values[i].reg += i;
  return values;
}

std::optional<uint64_t> Operands::constant_in(const ptx::Operand& operand) {
  if (operand.kind != Kind::Register)
    return operand.kind == Kind::Integer ? std::optional(operand.value) : std::nullopt;
  const auto note = [&](const ptx::Instruction& instruction, const ptx::Operand& it) {
    if (it.kind != Kind::Register || it.access == ptx::Access::Read) return;
    const bool is_set = instruction.opcode == "mov" && &it == instruction.operands.data() &&
                        instruction.operands[1].kind == Kind::Integer;
    const std::optional<uint64_t> value =
        is_set ? std::optional(instruction.operands[1].value) : std::nullopt;
    if (auto& known = constants_.try_emplace(it.index, value).first->second; known != value) known.reset();
  };
  if (constants_.empty()) ptx::for_each_operand(rewritten_, note);
  return constants_[operand.index];
}

Value Operands::carry_flag() {
  // Traces show it by the manual's name. Never destroyed: a program may launch from its own static
  // destructors.
  static const auto* const name = new ptx::Operand{.kind = Kind::Special, .name = "CC.CF"};
  if (!carry_) {
    carry_ = draft_.add_register(Type::Pred, false);
    carry_->operand = name;
  }
  return *carry_;
}

Value Operands::frame_address(uint64_t offset, Width width) {
  return before(isa::frame_address(offset, width), width == Width::Double ? Type::U64 : Type::U32,
                Opcode::FrameAddress, {});
}

const ptx::Variable* Operands::variable_of(const ptx::Operand& operand) const {
  return ptx::variable_of(scope_.module, function_, operand);
}

std::optional<uint32_t> Operands::argument_offset(const ptx::Operand& operand) const {
  const ptx::Variable* variable = variable_of(operand);
  if (variable == nullptr || variable->space != Space::Param) return std::nullopt;
  for (const Placement& parameter : scope_.program.parameters) {
    if (parameter.variable == variable) return parameter.address;
  }
  return std::nullopt;
}

Value Operands::fit(Value value, Type type) {
  if (value.width == width_of(type)) return retyped(value, type);
  const ptx::Operand* operand = value.operand;
  const isa::Semantics resize = value.width == Width::Double ? isa::narrow() : isa::widen(false);
  value = before(resize, type, Opcode::Resize, {value});
  value.operand = operand;
  return value;
}

Value Operands::read_special(const ptx::Operand& operand) {
  if (const std::optional<Value> value = scope_.constants.special(operand)) return fit(*value, operand.type);
  for (const auto& [name, shift] : kClocks) {
    if (name == operand.name) return before(isa::read_clock(shift), operand.type, Opcode::ReadClock, {});
  }
  refuse(fmt::format("the special register %{} is not supported", operand.name));
  return scope_.constants.literal(operand.type, 0);
}

Value Operands::read_symbol(const ptx::Operand& operand, Type type, bool generic) {
  const ptx::Variable& variable = *variable_of(operand);
  uint64_t address = operand.value + (generic ? base_of(variable.space) : 0);
  if (const auto allocation = scope_.symbols.find(&variable); allocation != scope_.symbols.end()) {
    address += raw(allocation->second->start) - base_of(variable.space);
  } else if (const std::optional<uint32_t> offset = argument_offset(operand)) {
    address += kKernelArgumentsStart + *offset;
  } else if (const auto placed = scope_.addresses.find(&variable); placed == scope_.addresses.end()) {
    refuse(ptx::is_opaque(variable.type)
               ? fmt::format("the {} {} is not supported", ptx::name_of(variable.type), variable.name)
               : fmt::format("{} is not defined in this module", variable.name));
  } else if (variable.space == Space::Shared) {
    address += placed->second;
  } else {
    return retyped(frame_address(address + placed->second, width_of(type)), type);
  }
  Value value = variable.space == Space::Shared ? scope_.constants.shared_address(type, address)
                                                : scope_.constants.literal(type, address);
  value.operand = &operand;
  return value;
}

Value Operands::read_scalar(const ptx::Operand& operand) {
  switch (operand.kind) {
    case Kind::Register: return fit(whole_register(operand), operand.type);
    case Kind::Special: return read_special(operand);
    case Kind::Variable:
    case Kind::ModuleVariable: return read_symbol(operand, operand.type, false);
    case Kind::Function: return scope_.constants.literal(operand.type, function_address(operand.index));
    case Kind::Integer:
    case Kind::Float32:
    case Kind::Float64: return scope_.constants.literal(operand);
    default: return scope_.constants.literal(operand.type, 0);
  }
}

void Operands::read(const ptx::Operand& operand, std::vector<Value>& values) {
  if (!operand.elements.empty()) {
    for (const ptx::Operand& element : operand.elements) read(element, values);
  } else if (operand.type == Type::B128) {
    const bool in_register = operand.kind == Kind::Register;
    Value half = in_register ? whole_register(operand) : scope_.constants.literal(Type::B64, operand.value);
    values.push_back(half);
    if (in_register) ++half.reg;
    values.push_back(in_register ? half : scope_.constants.literal(Type::B64, 0));
  } else if (operand.negated && (operand.type == Type::Pred || ptx::is_float(operand.type))) {
    values.push_back(before(isa::negate(operand.type), operand.type, Opcode::Negate, {read_scalar(operand)}));
    values.back().operand = &operand;
  } else {
    if (operand.kind == Kind::Sink) refuse("a source of _ is not supported");
    values.push_back(read_scalar(operand));
  }
}

void Operands::write(const ptx::Operand& operand, std::vector<Value>& values) {
  if (!operand.elements.empty()) {
    for (const ptx::Operand& element : operand.elements) write(element, values);
    return;
  }
  const Type type = operand.type == Type::B128 ? Type::B64 : operand.type;
  for (unsigned part = 0; part < parts_of(operand.type); ++part) {
    if (operand.kind != Kind::Register) {
      values.push_back(draft_.add_register(type, true));
      continue;
    }
    Value target = whole_register(operand);
    target.reg += part;
    if (target.width == width_of(type)) {
      values.push_back(retyped(target, type));
      continue;
    }
    // PTX ISA, "Operand Size Exceeding Instruction-Type Size". The cell is already extended to 32 bits.
    values.push_back(draft_.add_register(type, true));
    values.back().operand = &operand;
    DraftOp& widening = after_.emplace_back(DraftOp{glue_, isa::widen(ptx::is_signed(type))});
    widening.become(Opcode::Resize);
    widening.info.results = {target};
    widening.info.sources = {retyped(values.back(), ptx::is_signed(type) ? Type::S32 : Type::U32)};
  }
}

Value Operands::address(const ptx::Operand& base, Space space) {
  if (base.kind == Kind::Register) return whole_register(base);
  if (variable_of(base) != nullptr) return read_symbol(base, Type::U64, space == Space::Generic);
  return read_scalar(base);
}

}  // namespace ptxemu
