#include "emulator/lower/instruction.h"

#include <fmt/core.h>

#include <algorithm>

#include "emulator/common/gpu_choice.h"
#include "emulator/isa/glue.h"
#include "emulator/isa/images.h"
#include "emulator/isa/selection.h"
#include "emulator/lower/decode.h"
#include "emulator/lower/expansions.h"
#include "emulator/lower/layout.h"
#include "emulator/lower/matrix.h"
#include "emulator/lower/tcgen05.h"
#include "frontend/forms/requirements.h"
#include "support/bits.h"

namespace ptxemu {
namespace {

using Kind = ptx::Operand::Kind;
using ptx::Type;

constexpr uint32_t kWordBytes = 4;

bool is_register_or_literal(const ptx::Operand& operand) {
  return operand.kind == Kind::Register || operand.kind == Kind::Integer || operand.kind == Kind::Float32 ||
         operand.kind == Kind::Float64;
}

// A copy names its target's space and then its source's. Its mbarrier is where its target is.
ptx::Space space_of_address(const ptx::Instruction& instruction, const ptx::Operand& address, size_t index) {
  if (address.elements.size() > 1) return ptx::Space::Generic;  // a tensor map, with coordinates
  if (index == 1 && instruction.has("global")) return ptx::Space::Global;
  if (index == 1 && (instruction.has("shared") || instruction.has("shared::cta"))) return ptx::Space::Shared;
  return instruction.space;
}

// Why a GPU cannot run an instruction of PTX that was made for another; empty if it can. Such PTX often
// stands in for the GPU's own machine code, so all runs that needs no special unit.
std::string lack_of(const GpuModel& gpu, const ptx::Module& module, const OpInfo& info) {
  if (!info.has(kMatrix) && !info.has(kTcgen05) && !info.has(kAsyncCopy)) return {};
  const ptx::Instruction& instruction = *info.instruction;
  const ptx::Requirement needed = ptx::requirement_of(instruction);
  const bool is_outdated = instruction.opcode == "wgmma" && gpu.architecture != needed.architecture;
  if (needed.architecture <= gpu.architecture && !is_outdated) return {};
  return fmt::format("{} on {}{}", isa::not_supported(instruction), gpu.title,
                     advice_on(ptx::target_of(module), gpu));
}

}  // namespace

InstructionLowering::InstructionLowering(ProgramScope& scope, const ptx::Function& function, Routine& routine,
                                         std::span<const InstructionOrigin> origins, Draft& draft)
    : scope_(scope),
      function_(function),
      routine_(routine),
      origins_(origins),
      draft_(draft),
      operands_(scope, function, *routine.function, draft),
      is_foreign_(!device_of(*scope.program.gpu).takes_ptx(ptx::target_of(scope.module))) {}

DraftOp InstructionLowering::start(uint32_t index, bool guarded) {
  const ptx::Instruction& instruction = routine_.function->body[index];
  const InstructionOrigin& origin = origins_[index];
  DraftOp op;
  op.info = {.function = routine_.function.get(),
             .instruction = &instruction,
             .fused_with = origin.fused_with ? &function_.body[*origin.fused_with] : nullptr,
             .glue = origin.glue};
  static_cast<OpForm&>(op.info) = decode(instruction);
  op.info.fused_division = op.info.fused_with != nullptr && op.info.fused_with->opcode == "div";
  if (guarded && instruction.guard && instruction.guard->kind == Kind::Register) {
    op.info.guard = operands_.whole_register(*instruction.guard);
    op.info.guard_negated = instruction.guard->negated;
    if (op.info.guard->width != Width::Predicate) op.info.guard.reset();
  }
  operands_.begin(op.info);
  return op;
}

void InstructionLowering::lower(uint32_t index) {
  DraftOp op = start(index, true);
  const OpInfo& info = op.info;
  if (info.is(Opcode::Unsupported)) {
    const ptx::Instruction& instruction = *info.instruction;
    operands_.refuse(instruction.form == nullptr ? instruction.problem : isa::not_supported(instruction));
    operands_.finish(std::move(op));
  } else if (std::string lack = is_foreign_ ? lack_of(*scope_.program.gpu, scope_.module, info) : "";
             !lack.empty()) {
    operands_.refuse(std::move(lack));
    operands_.finish(std::move(op));
  } else if (is_expanded(info)) {
    lower_expansion(std::move(op), operands_, draft_);
  } else if (info.has(kTcgen05)) {
    lower_tcgen05(std::move(op), scope_, operands_, draft_);
  } else if (info.control() == Control::Branch) {
    lower_branch(std::move(op));
  } else if (info.has(kMatrix)) {
    lower_matrix(std::move(op), scope_, operands_, draft_);
  } else if (info.is(Opcode::Call)) {
    lower_call(std::move(op), index);
  } else if (info.control() == Control::Leaves) {
    lower_return(std::move(op), index);
  } else if (info.has(kOwnAccesses)) {
    lower_asynchronous(std::move(op));
  } else if (info.accesses_memory() && !info.has(kImage)) {
    lower_memory(std::move(op));
  } else {
    lower_plain(std::move(op));
  }
}

void InstructionLowering::choose_semantics(DraftOp& op) {
  std::string problem;
  op.semantics = isa::select(*op.info.instruction, op.info, problem);
  if (!op.semantics) operands_.refuse(problem);
  if (op.info.results.size() > kMostResults) {
    operands_.refuse(isa::not_supported(*op.info.instruction));
    op.info.results.clear();
  }
}

void InstructionLowering::lower_plain(DraftOp op) {
  OpInfo& info = op.info;
  const ptx::Instruction& instruction = *info.instruction;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == Kind::Address && !info.has(kImage)) continue;  // a hint's
    if (operand.access != ptx::Access::Write) operands_.read(operand, info.sources);
    if (operand.access != ptx::Access::Read) operands_.write(operand, info.results);
  }
  if (info.has(kReadsCarry)) info.sources.push_back(operands_.carry_flag());
  if (info.has(Flag::Cc)) info.results.push_back(operands_.carry_flag());

  choose_semantics(op);
  OpInfo& finished = operands_.finish(std::move(op)).info;
  if (finished.has(kImage)) finished.careful = isa::image_step_of(finished.opcode);
}

// A kernel's argument is the same for all threads, so reading one at a fixed offset is only a copy.
bool InstructionLowering::lower_argument_load(DraftOp& op, const ptx::Operand& address) {
  const ptx::Instruction& instruction = *op.info.instruction;
  const ptx::Operand& base = address.elements.front();
  const std::optional<uint32_t> start = operands_.argument_offset(base);
  if (!start || !op.info.is(Opcode::Ld) || instruction.type() == Type::B128) return false;
  const uint32_t size = ptx::bits_of(instruction.type()) / 8;
  const uint64_t offset = base.value + address.value;
  const uint64_t bytes = operands_.variable_of(base)->bytes;
  if (offset > bytes || offset + size * instruction.vector > bytes) return false;
  if ((*start + offset) % size != 0) return false;  // a device stops the kernel

  operands_.write(instruction.operands.front(), op.info.results);
  for (const Value& result : op.info.results) {
    op.info.sources.push_back(scope_.constants.argument(*start + offset + size * op.info.sources.size(),
                                                        result.type, result.width));
  }
  op.become(Opcode::Mov);
  op.semantics = isa::copy(op.info);
  return true;
}

void InstructionLowering::lower_memory(DraftOp op) {
  OpInfo& info = op.info;
  const ptx::Instruction& instruction = *info.instruction;
  const ptx::Operand& address = *std::ranges::find(instruction.operands, Kind::Address, &ptx::Operand::kind);
  if (lower_argument_load(op, address)) {
    operands_.finish(std::move(op));
    return;
  }

  const uint32_t bytes = ptx::bits_of(instruction.type()) / 8;
  info.memory = {instruction.space, static_cast<int64_t>(address.value), bytes * instruction.vector,
                 std::min(bytes, 8U)};
  const ptx::Operand& base = address.elements.front();
  info.memory->any_alignment =
      info.space == ptx::Space::Param && base.kind == Kind::Variable && !operands_.argument_offset(base);
  info.sources.push_back(operands_.address(base, info.space));
  // A cache policy, if there is one, comes last and is of no interest.
  const size_t count = instruction.operands.size() - (instruction.has("L2::cache_hint") ? 1 : 0);
  for (const ptx::Operand& operand : std::span(instruction.operands).first(count)) {
    if (operand.kind == Kind::Address) continue;
    if (operand.access == ptx::Access::Write) {
      operands_.write(operand, info.results);
    } else {
      operands_.read(operand, info.sources);
    }
  }
  if (bytes == 0) {
    operands_.refuse(isa::not_supported(instruction));
  } else {
    choose_semantics(op);
    if (straddles_parameter_words(info, address)) keep_in_word(op, address);
  }
  operands_.finish(std::move(op));
}

bool InstructionLowering::straddles_parameter_words(const OpInfo& info, const ptx::Operand& address) const {
  const ptx::Operand& base = address.elements.front();
  const uint32_t into_word = (base.value + address.value) % kWordBytes;
  return info.memory->any_alignment && into_word != 0 && into_word + info.memory->element_bytes > kWordBytes;
}

// ptxas holds a function's parameters in words, and no access starts in one word and ends in the next: a half
// is cut short, and anything wider moves down to the start of its word. nvcc writes such accesses for a
// packed struct.
void InstructionLowering::keep_in_word(DraftOp& op, const ptx::Operand& address) {
  OpInfo& info = op.info;
  DraftOp& report = draft_.ops.emplace_back(DraftOp{info, isa::misaligned_parameter()});
  report.info.glue = true;
  report.become(Opcode::Misaligned);
  report.info.memory.reset();
  report.info.sources.clear();
  report.info.results.clear();

  if (info.memory->bytes > sizeof(uint16_t)) {
    info.memory->offset -=
        static_cast<int64_t>((address.elements.front().value + address.value) % kWordBytes);
  } else {
    info.memory->bytes = info.memory->element_bytes = 1;
    (info.dataflow() == Dataflow::Load ? info.results : info.sources).back().type = Type::U8;
  }
  op.semantics = isa::transfer(info);
}

void InstructionLowering::lower_asynchronous(DraftOp op) {
  OpInfo& info = op.info;
  const ptx::Instruction& instruction = *info.instruction;
  for (const ptx::Operand& operand : instruction.operands) {
    if (operand.kind == Kind::Address) {
      const ptx::Space space = space_of_address(instruction, operand, info.addresses.size());
      info.addresses.push_back(
          {static_cast<uint32_t>(info.sources.size()), space, static_cast<int64_t>(operand.value)});
      info.sources.push_back(operands_.address(operand.elements.front(), space));
      for (const ptx::Operand& extra : std::span(operand.elements).subspan(1))
        operands_.read(extra, info.sources);
    } else if (operand.access == ptx::Access::Write) {
      operands_.write(operand, info.results);
    } else {
      operands_.read(operand, info.sources);
    }
  }
  choose_semantics(op);
  operands_.finish(std::move(op));
}

void InstructionLowering::lower_branch(DraftOp op) {
  if (op.info.is(Opcode::Brx)) {
    operands_.read(op.info.instruction->operands.front(), op.info.sources);
    op.semantics = isa::indexed_branch();
  } else {
    op.semantics = op.info.guard ? isa::branch(op.info.guard_negated) : isa::jump();
  }
  operands_.finish(std::move(op));
}

// ---- Calls. Arguments and results travel through the frames' parameters, even those in registers. ----

bool InstructionLowering::can_pass(const ptx::Operand& operand) const {
  const ptx::Variable* variable = operands_.variable_of(operand);
  if (variable != nullptr) return variable->space == ptx::Space::Param && !operands_.argument_offset(operand);
  return is_register_or_literal(operand) || operand.kind == Kind::Sink;
}

ParameterSpan InstructionLowering::span_of(const ptx::Operand& operand) {
  Placement& parameters = routine_.frame.parameters;
  if (const ptx::Variable* variable = operands_.variable_of(operand);
      variable != nullptr && variable->space == ptx::Space::Param) {
    const auto placed = scope_.addresses.find(variable);
    if (placed != scope_.addresses.end())
      return {placed->second - parameters.address,
              static_cast<uint32_t>(parameter_bytes(scope_.module, *variable))};
  }
  ParameterSpan span{align_up(parameters.bytes, 8), 0};
  if (is_register_or_literal(operand)) {
    for (const Value& part : operands_.parts(operand)) span.bytes += bytes_of(part);
  }
  parameters.bytes = span.offset + span.bytes;
  routine_.frame.address_span = parameters.address + parameters.bytes;
  return span;
}

void InstructionLowering::pass_through_memory(uint32_t index, bool guarded, const ptx::Operand& operand,
                                              ParameterSpan span, bool load) {
  if (!is_register_or_literal(operand)) return;
  for (const Value& part : operands_.parts(operand)) {
    if (part.width == Width::Predicate) {
      pass_predicate(index, guarded, part, span.offset, load);
    } else {
      pass_part(index, guarded, part, span.offset, load);
    }
    span.offset += bytes_of(part);
  }
}

void InstructionLowering::pass_part(uint32_t index, bool guarded, const Value& value, uint32_t offset,
                                    bool load) {
  DraftOp op = start(index, guarded);
  OpInfo& info = op.info;
  info.glue = true;
  op.become(load ? Opcode::Ld : Opcode::St);
  info.memory = {ptx::Space::Param, offset, bytes_of(value), bytes_of(value)};
  info.sources = {operands_.frame_address(routine_.frame.parameters.address, Width::Word)};
  (load ? info.results : info.sources).push_back(value);
  op.semantics = isa::transfer(info);
  operands_.finish(std::move(op));
}

// It travels as a byte.
void InstructionLowering::pass_predicate(uint32_t index, bool guarded, const Value& predicate,
                                         uint32_t offset, bool load) {
  const Value byte = draft_.add_register(Type::U8, true);
  if (load) pass_part(index, guarded, byte, offset, true);
  DraftOp op = start(index, guarded);
  op.info.glue = true;
  op.become(Opcode::Scratch);
  op.info.sources = {load ? byte : predicate};
  op.info.results = {load ? predicate : byte};
  op.semantics = load ? isa::byte_to_predicate() : isa::predicate_to_byte();
  operands_.finish(std::move(op));
  if (!load) pass_part(index, guarded, byte, offset, false);
}

// One of them may be the call's own guard, which the others still need.
void InstructionLowering::take_results(uint32_t index, std::span<const ptx::Operand> results,
                                       std::span<const ParameterSpan> spans) {
  const std::optional<ptx::Operand>& guard = routine_.function->body[index].guard;
  for (const bool guards : {false, true}) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (guards == (guard && guard->index == results[i].index))
        pass_through_memory(index, true, results[i], spans[i], true);
    }
  }
}

void InstructionLowering::begin() {
  if (function_.is_kernel) return;
  for (const ptx::Operand& result : function_.results) routine_.signature.results.push_back(span_of(result));
  for (const ptx::Operand& parameter : function_.parameters) {
    routine_.signature.parameters.push_back(span_of(parameter));
    pass_through_memory(0, false, parameter, routine_.signature.parameters.back(), true);
  }
}

void InstructionLowering::lower_call(DraftOp op, uint32_t index) {
  static const ptx::Operand none{Kind::List};
  const std::vector<ptx::Operand>& operands = op.info.instruction->operands;
  const size_t at = operands.front().kind == Kind::List ? 1 : 0;
  const ptx::Operand& callee = operands[at];
  const std::vector<ptx::Operand>& results = (at == 1 ? operands.front() : none).elements;
  const std::vector<ptx::Operand>& arguments = (at + 1 < operands.size() ? operands[at + 1] : none).elements;

  Signature signature;
  for (const ptx::Operand& argument : arguments) {
    signature.parameters.push_back(span_of(argument));
    pass_through_memory(index, false, argument, signature.parameters.back(), false);
  }
  for (const ptx::Operand& result : results) signature.results.push_back(span_of(result));

  const auto passable = [this](const ptx::Operand& operand) { return can_pass(operand); };
  if (!std::ranges::all_of(arguments, passable) || !std::ranges::all_of(results, passable)) {
    operands_.refuse("a call may pass only registers, numbers and its own .param variables");
  }
  const auto is_b128 = [](const ptx::Operand& operand) { return operand.type == Type::B128; };
  if (std::ranges::any_of(arguments, is_b128) || std::ranges::any_of(results, is_b128))
    operands_.refuse("passing a .b128 is not supported, since ptxas loses its upper half: pass a .b8[16]");
  op.info.call = signature;
  if (callee.kind != Kind::Function) {
    op.info.sources = {operands_.whole_register(callee)};
    op.semantics = isa::indirect_call();
  } else if (const auto routine = scope_.routines.find(callee.index); routine != scope_.routines.end()) {
    op.semantics = isa::call();
    op.info.callee = routine->second;
  } else {
    const std::string& name = scope_.module.functions[callee.index].name;
    op.semantics = isa::system_call(name, signature);
    if (!op.semantics)
      operands_.refuse(fmt::format("the call to {} is not supported: this module does not define it", name));
  }
  operands_.finish(std::move(op));
  take_results(index, results, signature.results);
}

void InstructionLowering::lower_return(DraftOp op, uint32_t index) {
  if (function_.is_kernel) op.become(Opcode::Exit);
  const bool exits = op.info.is(Opcode::Exit);
  for (size_t i = 0; !exits && i < function_.results.size(); ++i) {
    pass_through_memory(index, false, function_.results[i], routine_.signature.results[i], false);
  }
  op.semantics = exits ? isa::exit() : isa::leave();
  operands_.finish(std::move(op));
}

}  // namespace ptxemu
