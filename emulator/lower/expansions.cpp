#include "emulator/lower/expansions.h"

#include <fmt/core.h>

#include "emulator/isa/glue.h"
#include "emulator/isa/selection.h"
#include "emulator/lower/decode.h"
#include "frontend/forms/mnemonic.h"

namespace ptxemu {
namespace {

class Expansion {
 public:
  Expansion(DraftOp op, Operands& operands, Draft& draft)
      : op_(std::move(op)), instruction_(*op_.info.instruction), operands_(operands), draft_(draft) {
    for (const ptx::Operand& operand : std::span(instruction_.operands).subspan(1))
      operands_.read(operand, sources_);
  }

  void run() {
    if (op_.info.type == ptx::Type::F32x2) return split_pairs();
    if (op_.info.is(Opcode::Min, Opcode::Max)) {
      for (Value& source : sources_) source = instruction_.has("abs") ? add("abs.f32", {source}) : source;
      sources_ = {add(in_f32(), {sources_[0], sources_[1]}), sources_[2]};
    } else {
      for (Value& source : std::span(sources_).first(sources_.size() - 1))
        source = add(fmt::format("cvt.f32.{}", ptx::name_of(source.type)), {source});
    }
    op_.info.sources = sources_;
    operands_.write(instruction_.operands.front(), op_.info.results);
    become(op_, in_f32());
    operands_.finish(std::move(op_));
  }

 private:
  std::string in_f32() const {
    std::string mnemonic(instruction_.opcode);
    if (instruction_.rounding != ptx::Rounding::None)
      mnemonic += fmt::format(".{}", ptx::name_of(instruction_.rounding));
    for (const std::string_view flag : instruction_.flags)
      mnemonic += flag != "abs" ? fmt::format(".{}", flag) : "";
    return mnemonic + ".f32";
  }

  void become(DraftOp& op, const std::string& mnemonic) {
    static_cast<OpForm&>(op.info) = decode(mnemonic);
    std::string problem;
    op.semantics = isa::select(ptx::decode_mnemonic(mnemonic).blank, op.info, problem);
    if (!op.semantics) operands_.refuse(isa::not_supported(instruction_));
  }

  DraftOp& add_op(std::vector<Value> sources, size_t results) {
    DraftOp& op = draft_.ops.emplace_back(op_);
    op.info.sources = std::move(sources);
    while (op.info.results.size() < results)
      op.info.results.push_back(draft_.add_register(ptx::Type::F32, true));
    return op;
  }

  Value add(const std::string& mnemonic, std::vector<Value> sources) {
    DraftOp& op = add_op(std::move(sources), 1);
    op.info.glue = true;
    become(op, mnemonic);
    return op.info.results.front();
  }

  void split_pairs() {
    std::array<std::vector<Value>, 2> halves;
    for (const Value& source : sources_) {
      DraftOp& op = add_op({source}, 2).become(Opcode::Mov);
      op.info.glue = true;
      op.semantics = isa::copy(op.info);
      for (size_t i = 0; i < 2; ++i) halves[i].emplace_back(op.info.results[i]).operand = source.operand;
    }
    std::vector<Value> results;
    for (std::vector<Value>& half : halves) {
      results.push_back(add(in_f32(), std::move(half)));
      draft_.ops.back().info.glue = false;  // a NaN is born here, and not in the packing
    }
    op_.become(Opcode::Mov).info.glue = true;
    op_.info.sources = results;
    operands_.write(instruction_.operands.front(), op_.info.results);
    op_.info.results.front().type = ptx::Type::B64;
    op_.semantics = isa::copy(op_.info);
    operands_.finish(std::move(op_));
  }

  DraftOp op_;
  const ptx::Instruction& instruction_;
  Operands& operands_;
  Draft& draft_;
  std::vector<Value> sources_;
};

}  // namespace

bool is_expanded(const OpInfo& info) {
  using enum Opcode;
  if (info.is(Min, Max)) return info.instruction->operands.size() == 4;
  return info.is(Add, Sub, Mul, Fma) &&
         (info.type == ptx::Type::F32x2 || info.source_type != ptx::Type::None);
}

void lower_expansion(DraftOp op, Operands& operands, Draft& draft) {
  Expansion(std::move(op), operands, draft).run();
}

}  // namespace ptxemu
