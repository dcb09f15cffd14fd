// For lowering an instruction that becomes many ops: its own, and glue that has its guard.
#pragma once

#include "emulator/isa/glue.h"
#include "emulator/isa/selection.h"
#include "emulator/lower/operands.h"

namespace ptxemu {

class GlueWriter {
 public:
  // `op` has been started, and has no operands yet.
  GlueWriter(DraftOp op, ProgramScope& scope, Operands& operands, Draft& draft)
      : op_(std::move(op)),
        blank_(op_.info),
        instruction_(*op_.info.instruction),
        scope_(scope),
        operands_(operands),
        draft_(draft) {
    blank_.glue = true;
  }

 protected:
  const ptx::Operand& operand(size_t index) const { return instruction_.operands[index]; }
  Value literal(uint64_t number) const { return scope_.constants.literal(ptx::Type::U32, number); }
  void finish() { operands_.finish(std::move(op_)); }

  void refuse() {
    operands_.refuse(isa::not_supported(instruction_));
    finish();
  }

  Value read(const ptx::Operand& scalar) {
    std::vector<Value> values;
    operands_.read(scalar, values);
    return values.front();
  }

  std::vector<Value> temporaries(ptx::Type type, size_t count) {
    std::vector<Value> values(count);
    for (Value& value : values) value = draft_.add_register(type, true);
    return values;
  }

  DraftOp& add_glue(Opcode opcode) { return draft_.ops.emplace_back(DraftOp{blank_}).become(opcode); }

  Value compute(Opcode opcode, const isa::Semantics& semantics, ptx::Type type, std::vector<Value> sources) {
    DraftOp& op = add_glue(opcode);
    op.semantics = semantics;
    op.info.sources = std::move(sources);
    return op.info.results.emplace_back(draft_.add_register(type, true));
  }

  DraftOp& add_transfer(Opcode opcode, ptx::Space space, const Value& address, int64_t offset,
                        const std::vector<Value>& data) {
    const uint32_t bytes = bytes_of(data.front());
    DraftOp& op = add_glue(opcode);
    op.info.memory = {space, offset, bytes * static_cast<uint32_t>(data.size()), bytes};
    op.info.sources = {address};
    std::vector<Value>& values = op.info.dataflow() == Dataflow::Load ? op.info.results : op.info.sources;
    values.insert(values.end(), data.begin(), data.end());
    op.semantics = isa::transfer(op.info);
    return op;
  }

  void add_move(const isa::Semantics& semantics, std::vector<Value> sources, std::vector<Value> results) {
    DraftOp& op = add_glue(Opcode::Mov);
    op.semantics = semantics;
    op.info.sources = std::move(sources);
    op.info.results = std::move(results);
  }

  void gather_lanes(DraftOp& op) const {
    op.info.sources = {scope_.constants.literal(ptx::Type::B32, LaneMask::all().bits)};
    op.semantics = isa::warp_barrier();
  }

  DraftOp op_;
  OpInfo blank_;  // for glue
  const ptx::Instruction& instruction_;
  ProgramScope& scope_;
  Operands& operands_;
  Draft& draft_;
};

}  // namespace ptxemu
